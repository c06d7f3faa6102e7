import type * as pulumi from "@pulumi/pulumi";
import { LABELS } from "../../contracts/identifiers.ts";
import { SYSTEM_NAMESPACE } from "../../contracts/kubernetes.ts";
import * as m from "../../manifests/builders.ts";
import { buildIngressClass, buildProxyWorkload, PROXY_PORTS } from "../../manifests/proxy-objects.ts";
import { INGRESS_VIP_NAME } from "../../model/vips.ts";
import { listEligibleNodes } from "../../spec/addons/placement.ts";
import { ANY_IPV4_CIDR } from "../../spec/addons/traffic.ts";
import type { Spec } from "../../spec/schema.ts";
import { buildReservedService } from "./reserved-service.ts";
import { buildTraefikArguments, buildTraefikConfigMap, buildTraefikPod, INGRESS_RULES } from "./traefik.ts";

const CLASS_NAME = "traefik";
const GATEWAY_GROUP = "gateway.networking.k8s.io";
const GATEWAY_KINDS = ["gatewayclasses", "gateways", "httproutes", "grpcroutes", "tlsroutes", "backendtlspolicies"];

/** Standard CRDs that Traefik does not watch, and that releases before 1.6 lack. */
export const OPTIONAL_GATEWAY_CRDS = ["tcproutes", "udproutes"].map((kind) => `${kind}.${GATEWAY_GROUP}`);

const GATEWAY_RULES = [
  m.buildPolicyRule("", ["namespaces", "configmaps"], "list", "watch"),
  m.buildPolicyRule(GATEWAY_GROUP, [...GATEWAY_KINDS, "referencegrants"], "list", "watch"),
  m.buildPolicyRule(
    GATEWAY_GROUP,
    GATEWAY_KINDS.map((kind) => `${kind}/status`),
    "update",
  ),
];

export const GATEWAY_CLASS: m.Manifest = {
  apiVersion: `${GATEWAY_GROUP}/v1`,
  kind: "GatewayClass",
  metadata: { name: CLASS_NAME, labels: { [LABELS.addon]: INGRESS_VIP_NAME } },
  spec: { controllerName: "traefik.io/gateway-controller" },
};

const REDIRECT_FLAGS = {
  "entryPoints.web.http.redirections.entryPoint.to": "websecure",
  "entryPoints.web.http.redirections.entryPoint.scheme": "https",
};

export function buildIngressArguments(spec: Spec, address: string): string[] {
  const { gatewayApi, extraPorts, redirectToHttps, arguments: overrides } = spec.addons.ingress;
  const ingresses = {
    ...Object.fromEntries(extraPorts.map((port) => [`entryPoints.port${port}.address`, `:${port}`])),
    "providers.kubernetesIngress.ingressClass": CLASS_NAME,
    "providers.kubernetesIngress.ingressEndpoint.ip": address,
  };
  const gateways = {
    // Every Traefik has the same controller name, and a user may install another.
    "providers.kubernetesGateway.labelSelector": `${LABELS.addon}=${INGRESS_VIP_NAME}`,
    "providers.kubernetesGateway.statusAddress.ip": address,
  };
  return buildTraefikArguments(
    ingresses,
    gatewayApi.enabled ? gateways : {},
    redirectToHttps ? REDIRECT_FLAGS : {},
    overrides,
  );
}

/** Traefik for users' applications. */
export function buildIngressManifests(spec: Spec, address: pulumi.Output<string>): m.Manifest[] {
  const { allowedCidrs, defaultClass, extraPorts, gatewayApi, image, replicas, requests } = spec.addons.ingress;
  const { nodeCidr, podCidr } = spec.network;
  const name = INGRESS_VIP_NAME;
  const selector = m.buildSelector(name);
  const nodes = listEligibleNodes(spec, "ingress").length;
  const ports = [...PROXY_PORTS, ...extraPorts.map((port) => ({ name: `port${port}`, port, protocol: "TCP" }))];
  const certificateSecret = spec.addons.ingress.defaultCertificate?.split("/")[1];
  const args = address.apply((resolvedAddress) => buildIngressArguments(spec, resolvedAddress)) as unknown as string[];
  // kube-proxy routes pod traffic for the floating IP directly to Traefik, preserving the source address.
  const sources = allowedCidrs.includes(ANY_IPV4_CIDR)
    ? [ANY_IPV4_CIDR]
    : [...new Set([...allowedCidrs, nodeCidr, podCidr])];
  return [
    ...m.buildClusterRbac(name, [...INGRESS_RULES, ...(gatewayApi.enabled ? GATEWAY_RULES : [])]),
    buildTraefikConfigMap(name, SYSTEM_NAMESPACE, certificateSecret !== undefined),
    buildIngressClass({
      name: CLASS_NAME,
      annotations: { "ingressclass.kubernetes.io/is-default-class": String(defaultClass) },
    }),
    buildReservedService({ spec }, INGRESS_VIP_NAME, { name, selector, ports, sources }),
    ...buildProxyWorkload({
      metadata: { name, namespace: SYSTEM_NAMESPACE, labels: { [LABELS.addon]: INGRESS_VIP_NAME } },
      selector,
      pod: {
        priorityClassName: "system-cluster-critical",
        ...buildTraefikPod(spec, { name, image, args, requests, certificateSecret }),
      },
      replicas: Math.min(replicas, nodes),
      nodes,
    }),
  ];
}
