import type * as pulumi from "@pulumi/pulumi";
import type { Container } from "kubernetes-types/core/v1.js";
import * as m from "../../manifests/builders.ts";
import type { Spec } from "../../spec/schema.ts";
import { buildController } from "../controller.ts";
import { buildIngressNodeAffinity } from "../traffic/placement.ts";
import { listRewrittenBackends } from "./routing.ts";
import { attachSecret, buildPodPlacement } from "./workloads.ts";

export const GATEWAY_NAME = "addon-gateway";
export const GATEWAY_PORT = 8443;
const HEALTH_PORT = 8081;

export const buildGatewayArguments = (routingFile: string): string[] => [
  `--entrypoints.addons.address=:${GATEWAY_PORT}`,
  // The timeout for an upload. Responses and upgraded connections have none.
  "--entrypoints.addons.transport.respondingtimeouts.readtimeout=600s",
  // A terminating pod keeps serving until kube-proxy has removed its endpoint.
  "--entrypoints.addons.transport.lifecycle.requestacceptgracetimeout=3s",
  `--entrypoints.health.address=:${HEALTH_PORT}`,
  "--ping.manualrouting=true",
  `--providers.file.filename=${routingFile}`,
  "--providers.file.watch=false",
  "--global.checknewversion=false",
  "--global.sendanonymoususage=false",
];

/** The prefix rewriter, if a route needs it. As a sidecar it starts before Traefik and stops after it. */
function buildRewriterSidecar(spec: Spec): ReturnType<typeof buildController> | undefined {
  const backends = listRewrittenBackends(spec);
  if (backends.length === 0) return undefined;
  const container: Partial<Container> = {
    restartPolicy: "Always",
    terminationMessagePolicy: "FallbackToLogsOnError",
    env: [{ name: "BACKENDS", value: JSON.stringify(backends) }],
  };
  return buildController(spec, { name: "prefix-rewriter", addon: "gateway", healthPort: HEALTH_PORT + 1, container });
}

/** Traefik with a fixed set of routes. It has no RBAC permissions, and no token. */
export function buildGatewayManifests(spec: Spec, routing: pulumi.Output<string>): m.Manifest[] {
  const { image, replicas, requests } = spec.addons.gateway;
  const sidecar = buildRewriterSidecar(spec);
  const traefik = {
    name: "traefik",
    image,
    args: buildGatewayArguments("/etc/gateway/routing.yaml"),
    ports: [{ name: "https", containerPort: GATEWAY_PORT }],
    resources: { requests },
    securityContext: m.UNPRIVILEGED_CONTEXT,
    ...m.buildProbes({ port: HEALTH_PORT, path: "/ping" }),
    volumeMounts: [{ name: "routing", mountPath: "/etc/gateway", readOnly: true }],
  };
  const pod = {
    ...buildPodPlacement(spec, GATEWAY_NAME, replicas),
    affinity: buildIngressNodeAffinity(spec),
    automountServiceAccountToken: false,
    // Backends have fully qualified names, so the search list would only add lookups.
    dnsConfig: { options: [{ name: "ndots", value: "1" }] },
    ...(sidecar && { initContainers: sidecar.workload.pod.containers }),
    containers: [traefik],
    volumes: [{ name: "routing", secret: { secretName: GATEWAY_NAME } }, ...(sidecar?.workload.pod.volumes ?? [])],
  };
  const workload = { name: GATEWAY_NAME, addon: "gateway", pod, restartOn: sidecar?.workload.restartOn };
  const files = routing.apply((text): Record<string, string> => ({ "routing.yaml": text }));
  return [
    m.buildServiceAccount(GATEWAY_NAME),
    ...(sidecar ? [sidecar.code] : []),
    m.buildPodDisruptionBudget(GATEWAY_NAME),
    ...attachSecret(m.buildDeployment(workload, replicas), files),
  ];
}
