import { HOST_PORTS } from "../contracts/host-ports.ts";
import {
  buildClusterRbac,
  buildDaemonSet,
  buildPolicyRule,
  buildProbes,
  type Manifest,
  NODE_NAME_ENV,
} from "../manifests/builders.ts";
import type { Spec } from "../spec/schema.ts";

const METRICS_ENDPOINT = { host: "127.0.0.1", port: HOST_PORTS.networkPolicyMetrics, path: "/metrics" };

/** kube-network-policies, which evaluates each new connection of a pod that a policy selects. */
export function buildNetworkPolicyManifests(spec: Spec): Manifest[] {
  const name = "kube-network-policies";
  const { image, requests } = spec.addons.networkPolicy;
  const container = {
    name,
    image,
    command: [
      "/bin/netpol",
      "--hostname-override=$(NODE_NAME)",
      "--nfqueue-id=98",
      // After a crash, new connections of selected pods are denied rather than allowed.
      "--fail-open=false",
      // Without it, kernels before 6.12 drop parallel DNS queries.
      "--netfilter-bug-1766-fix=true",
      `--metrics-bind-address=${METRICS_ENDPOINT.host}:${METRICS_ENDPOINT.port}`,
    ],
    env: [NODE_NAME_ENV],
    resources: { requests },
    securityContext: { privileged: true },
    ...buildProbes(METRICS_ENDPOINT),
    volumeMounts: [
      { name: "nri", mountPath: "/var/run/nri" },
      { name: "netns", mountPath: "/var/run/netns", mountPropagation: "HostToContainer" },
    ],
  };
  const volumes = ["nri", "netns"].map((directory) => ({
    name: directory,
    hostPath: { path: `/var/run/${directory}`, type: "DirectoryOrCreate" },
  }));
  return [
    ...buildClusterRbac(name, [
      buildPolicyRule("", ["pods", "namespaces"], "list", "watch"),
      buildPolicyRule("networking.k8s.io", ["networkpolicies"], "list", "watch"),
    ]),
    buildDaemonSet({ name, addon: "network-policy", pod: { hostNetwork: true, containers: [container], volumes } }),
  ];
}
