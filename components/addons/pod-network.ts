import { HOST_PORTS } from "../contracts/host-ports.ts";
import {
  buildClusterRbac,
  buildDaemonSet,
  buildPolicyRule,
  type Manifest,
  UNPRIVILEGED_CONTEXT,
} from "../manifests/builders.ts";
import type { Spec } from "../spec/schema.ts";
import { buildController } from "./controller.ts";

/** Maintains a route on each node to every other node's pods. The CNI plugins are installed with the node. */
export function buildPodNetworkManifests(spec: Spec): Manifest[] {
  const name = "pod-routes";
  const { code, workload } = buildController(spec, {
    name,
    addon: "pod-network",
    healthPort: HOST_PORTS.podRoutesHealth,
    pod: { hostNetwork: true },
    container: {
      env: [{ name: "POD_CIDR", value: spec.network.podCidr }],
      securityContext: {
        ...UNPRIVILEGED_CONTEXT,
        runAsNonRoot: false,
        runAsUser: 0,
        capabilities: { drop: ["ALL"], add: ["NET_ADMIN"] },
      },
    },
  });
  return [...buildClusterRbac(name, [buildPolicyRule("", ["nodes"], "list", "watch")]), code, buildDaemonSet(workload)];
}
