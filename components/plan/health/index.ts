/** The cluster health assessment that `preview`, the end of `up`, `status` and the pull-request comment show. */

import type { ControlPlaneExpectations, ReachableCluster } from "../../model/observed-cluster.ts";
import { getNodeCertificateSeconds, hasPodNetwork, type Spec } from "../../spec/schema.ts";
import { checkObjects, checkWorkloads } from "./addons.ts";
import { checkEtcd, checkServer, checkStaticPods } from "./nodes.ts";
import type { ExpectedServer, Finding, HealthExpectations, HealthInput } from "./types.ts";

const DAY_MS = 86_400_000;

/** Valid for any settings: the controller manager may be native, and certificates short-lived. */
export const MINIMAL_EXPECTATIONS: ControlPlaneExpectations = {
  components: ["etcd", "kube-apiserver", "kube-scheduler"],
  certificateSeconds: 0,
};

export function getExpectations(spec: Spec, servers: readonly ExpectedServer[]): HealthExpectations {
  const isNative = spec.controlPlane.controllerManager.packaging === "native";
  return {
    servers,
    components: [...MINIMAL_EXPECTATIONS.components, ...(isNative ? [] : ["kube-controller-manager"])],
    hasPodNetwork: hasPodNetwork(spec),
    certificateSeconds: getNodeCertificateSeconds(spec),
  };
}

function* checkCertificates({ now, certificateSeconds }: HealthInput, { expiry }: ReachableCluster): Iterable<Finding> {
  const rows = [
    ["The CA's certificate", expiry.ca, 90 * DAY_MS, "It is not renewed. Move the workloads to a new stack."],
    // A timer renews it when half of its lifetime is left.
    [
      "The API server's certificate",
      expiry.apiServer,
      (certificateSeconds * 1000) / 4,
      "Its renewal has failed. Add the control planes to replaceNodes.",
    ],
  ] as const;
  for (const [subject, time, marginMs, remedy] of rows) {
    if (time === undefined || time - now > marginMs) continue;
    const cause = `it expires at ${new Date(time).toISOString()}`;
    yield { kind: "certificate", severity: "warning", subject, cause, remedy };
  }
}

function* checkCluster(input: HealthInput): Iterable<Finding> {
  const { cluster } = input;
  if (!cluster.reachable) {
    const remedy = "Check that api.allowedCidrs has this machine's address, and that most control planes are running.";
    const cause = `it is unreachable (${cluster.reason})`;
    return yield { kind: "api-unreachable", severity: "error", subject: "The cluster's API", cause, remedy };
  }
  yield* checkStaticPods(input, cluster);
  yield* checkEtcd(input, cluster);
  yield* checkObjects(cluster);
  yield* checkWorkloads(input, cluster);
  yield* checkCertificates(input, cluster);
  if (cluster.backupFailure) {
    const remedy = "Check the backup settings and the bucket.";
    yield { kind: "backup", severity: "warning", subject: "The last backup", cause: cluster.backupFailure, remedy };
  }
}

export const assessHealth = (input: HealthInput): Finding[] => [
  ...input.servers.flatMap((server) => checkServer(server, input) ?? []),
  ...checkCluster(input),
];
