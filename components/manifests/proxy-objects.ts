/** Objects shared by the ingress addon and claims. The pool's controller bundles it, so it imports only types. */
import type { PodSpec, ServicePort } from "kubernetes-types/core/v1.js";
import type { Manifest } from "./builders.ts";

export const PROXY_PORTS: readonly ServicePort[] = [
  { name: "http", port: 80, protocol: "TCP" },
  { name: "https", port: 443, protocol: "TCP" },
];

export interface ProxyWorkloadArgs {
  readonly metadata: Manifest["metadata"];
  readonly selector: Readonly<Record<string, string>>;
  readonly pod: PodSpec;
  readonly replicas: number;
  /** How many nodes can run its pods. */
  readonly nodes: number;
}

/**
 * Replicas stay on two nodes or more, and a drain always leaves one serving. With only one replica or one
 * node, a PodDisruptionBudget could only block the drain, so `minAvailable` is 0.
 */
export function buildProxyWorkload({
  metadata,
  selector,
  pod,
  replicas,
  nodes,
}: ProxyWorkloadArgs): [Manifest, Manifest] {
  const domains = Math.min(2, replicas, nodes);
  const labelSelector = { matchLabels: selector };
  const spreadConstraint = {
    topologyKey: "kubernetes.io/hostname",
    maxSkew: 1,
    minDomains: domains,
    whenUnsatisfiable: "DoNotSchedule",
    nodeTaintsPolicy: "Honor",
    labelSelector,
    matchLabelKeys: ["pod-template-hash"],
  };
  const deployment = {
    replicas,
    revisionHistoryLimit: 2,
    selector: labelSelector,
    strategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } },
    template: {
      metadata: { labels: { ...metadata.labels, ...selector } },
      spec: { ...pod, topologySpreadConstraints: [spreadConstraint] },
    },
  };
  const budget = { minAvailable: domains - 1, unhealthyPodEvictionPolicy: "AlwaysAllow", selector: labelSelector };
  return [
    { apiVersion: "apps/v1", kind: "Deployment", metadata, spec: deployment },
    { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata, spec: budget },
  ];
}

export const buildIngressClass = (metadata: Manifest["metadata"]): Manifest => ({
  apiVersion: "networking.k8s.io/v1",
  kind: "IngressClass",
  metadata,
  spec: { controller: "traefik.io/ingress-controller" },
});
