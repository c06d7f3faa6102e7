import * as pulumi from "@pulumi/pulumi";
import { buildCinderCsiManifests, CINDER_CONTROLLER, CINDER_CSI } from "../../addons/cloud/cinder-csi.ts";
import { buildCloudControllerManifests, CLOUD_CONTROLLER } from "../../addons/cloud/cloud-controller.ts";
import type { CloudConnection } from "../../addons/cloud/deployment.ts";
import type { CloudCleanupProps } from "../../provider/handlers/load-balancers.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import type { Inputs } from "../../pulumi/outputs.ts";
import type { AddonDeclaration, AddonDefinition, AddonScope } from "./definition.ts";

interface CloudAddon extends Pick<CloudCleanupProps, "addon" | "workload"> {
  readonly name: string;
  readonly buildManifests: typeof buildCloudControllerManifests;
}

/** Around the addon, a resource deletes what it created in the cloud, and another guards its removal. */
function declareCloudAddon({ name, addon, workload, buildManifests }: CloudAddon, scope: AddonScope): AddonDeclaration {
  const { spec, pki, network, access, startDependencies, rolled } = scope;
  const login = scope.getCloudCredentials();

  function declareResource(duty: CloudCleanupProps["duty"], options: pulumi.CustomResourceOptions): DynamicResource {
    const props: Inputs<CloudCleanupProps & { subnetId: string }> = {
      clusterId: pki.id,
      subnetId: network.subnetId,
      addon,
      duty,
      login,
      access,
      workload,
      timeoutSeconds: spec.waitTimeoutSeconds,
    };
    return new DynamicResource("Balancers", `${scope.name}-${name}-${duty}`, props, { ...scope.opts, ...options });
  }

  // The engine deletes in reverse order, so the API, the subnet and its router still exist during the cleanup.
  const prerequisites = pulumi
    .all([startDependencies, network.routerInterface, network.rules])
    .apply((all) => all.flat());
  const cleanUp = declareResource("clean-up", { dependsOn: prerequisites });
  // As with kube-proxy, these may not be newer than any API server.
  const dependsOn = rolled.then((controlPlanes) => [cleanUp, ...controlPlanes]);
  const connection = { credentials: login, subnetId: network.subnetId, externalNetworkId: network.externalNetworkId };
  return {
    manifests: buildManifests(scope, pulumi.output(connection) as pulumi.Output<CloudConnection>),
    dependsOn,
    declareDependents: (component) => declareResource("guard", { dependsOn: component, deletedWith: pki }),
  };
}

const defineCloudAddon = (cloudAddon: CloudAddon): AddonDefinition => ({
  name: cloudAddon.name,
  settingsKey: cloudAddon.addon,
  isEnabled: ({ addons }) => addons[cloudAddon.addon].enabled,
  declare: (scope) => declareCloudAddon(cloudAddon, scope),
});

export const CLOUD_ADDONS: readonly AddonDefinition[] = [
  defineCloudAddon({
    name: CLOUD_CONTROLLER,
    addon: "cloudController",
    workload: CLOUD_CONTROLLER,
    buildManifests: buildCloudControllerManifests,
  }),
  defineCloudAddon({
    name: CINDER_CSI,
    addon: "cinderCsi",
    workload: CINDER_CONTROLLER,
    buildManifests: buildCinderCsiManifests,
  }),
];
