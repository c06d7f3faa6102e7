import { hash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { LOAD_BALANCER_CRDS } from "../../addons/load-balancers/crds.ts";
import { buildLoadBalancerManifests } from "../../addons/load-balancers/manifests.ts";
import { buildIngressManifests, GATEWAY_CLASS, OPTIONAL_GATEWAY_CRDS } from "../../addons/traffic/ingress.ts";
import { buildVipManagerManifests, getRouterId } from "../../addons/traffic/vip-manager.ts";
import { LOAD_BALANCER_NAMESPACE, VIP_MANAGER_NAME, type VrrpAddress } from "../../contracts/traffic.ts";
import { INGRESS_VIP_NAME, listPoolVips, listReservedVips, listVips, type Vip } from "../../model/vips.ts";
import type { CrdEphemeralInputs, CrdProps } from "../../provider/handlers/crds.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import type { Inputs } from "../../pulumi/outputs.ts";
import { getMirroredUrl } from "../../spec/upstream.ts";
import {
  type AddonDeclaration,
  type AddonDefinition,
  type AddonScope,
  CERTIFICATE_APPROVER_NAME,
} from "./definition.ts";

function resolveVips({ network }: AddonScope, vips: readonly Vip[]): pulumi.Output<VrrpAddress[]> {
  return pulumi.all(
    vips.map(({ name }) => {
      const { fixedAddress, address } = network.getVip(name);
      return pulumi.output({ name, fixed: fixedAddress, floating: address, routerId: getRouterId(name) });
    }),
  );
}

/** An addon that depends on this resource is also deleted before it. */
function declareCrds(name: string, scope: AddonScope, run: CrdEphemeralInputs): DynamicResource {
  const force = scope.observed.values().some((object) => object.definitions === name && object.state === "missing");
  const { pki, access, opts } = scope;
  const content = JSON.stringify([run.download?.sha256, run.objects]);
  const props: Inputs<CrdProps & { run: CrdEphemeralInputs }> = {
    clusterId: pki.id,
    access,
    fingerprint: hash("sha256", content),
    // A mirror's URL may contain a password.
    run: pulumi.secret({ ...run, force }) as pulumi.Output<CrdEphemeralInputs>,
  };
  // The provider starts by reading the API's schema, and does not retry. Each new CRD makes the API rebuild that
  // schema, so CRDs wait until the provider has handled an addon that every cluster has.
  const approver = scope.declared.get(CERTIFICATE_APPROVER_NAME) ?? [];
  const dependsOn = scope.startDependencies.then((others) => others.concat(approver));
  const options = { ...opts, dependsOn, deletedWith: pki };
  const resource = new DynamicResource(
    "Definitions",
    name,
    { ...props, definitions: undefined, instances: undefined },
    options,
  );
  const lists = ["definitions", "instances"].map((key) => resource.getOutput<string[] | undefined>(key));
  scope.outputs.definitions[name] = pulumi.all(lists).apply((known) => known.flatMap((paths) => paths ?? []));
  return resource;
}

function declareIngress(scope: AddonScope): AddonDeclaration {
  const { name, spec, network } = scope;
  const { enabled, url, sha256 } = spec.addons.ingress.gatewayApi;
  const download = { url: getMirroredUrl(url, spec.mirrors.files), sha256, trustedCas: spec.trustedCas };
  const run = { download, objects: [GATEWAY_CLASS], optionalNames: OPTIONAL_GATEWAY_CRDS };
  const { address } = network.getVip(INGRESS_VIP_NAME);
  scope.outputs.ingressAddress = address;
  return {
    dependsOn: enabled ? [declareCrds(`${name}-gateway-api`, scope, run)] : [],
    manifests: buildIngressManifests(spec, address),
  };
}

const declareLoadBalancerPool = (scope: AddonScope): AddonDeclaration => ({
  dependsOn: [declareCrds(`${scope.name}-${LOAD_BALANCER_NAMESPACE}`, scope, { objects: LOAD_BALANCER_CRDS })],
  manifests: buildLoadBalancerManifests(scope.spec, resolveVips(scope, listPoolVips(scope.spec))),
});

export const TRAFFIC_ADDONS: readonly AddonDefinition[] = [
  {
    name: VIP_MANAGER_NAME,
    isEnabled: (spec) => spec.addons.loadBalancers.enabled || listReservedVips(spec).length > 0,
    declare: (scope) => ({ manifests: buildVipManagerManifests(scope.spec, resolveVips(scope, listVips(scope.spec))) }),
  },
  {
    name: INGRESS_VIP_NAME,
    settingsKey: "ingress",
    isEnabled: ({ addons }) => addons.ingress.enabled,
    declare: declareIngress,
  },
  {
    name: LOAD_BALANCER_NAMESPACE,
    settingsKey: "loadBalancers",
    isEnabled: ({ addons }) => addons.loadBalancers.enabled,
    declare: declareLoadBalancerPool,
  },
];
