import type { ObservedPod } from "../../clients/kubernetes/pods.ts";
import { isNodeUp } from "../../model/node-state.ts";
import {
  getObjectId,
  isRolledOut,
  type ObservedWorkload,
  type ReachableCluster,
} from "../../model/observed-cluster.ts";
import type { Finding, HealthExpectations } from "./types.ts";

export function* checkObjects({ objects }: ReachableCluster): Iterable<Finding> {
  for (const { id, state } of objects.values()) {
    if (state === "present") continue;
    const cause = state === "missing" ? "it does not exist" : "it is scaled to 0 replicas";
    yield { kind: "object-missing", severity: "error", subject: id, cause, remedy: "`pulumi up` restores it." };
  }
}

export const listDownNodes = ({ hasPodNetwork }: HealthExpectations, { nodes }: ReachableCluster): Set<string> =>
  new Set(nodes.values().flatMap((node) => (isNodeUp(node, hasPodNetwork) ? [] : [node.name])));

export const listExpectedWorkloads = (
  { addons, hasPodNetwork }: HealthExpectations,
  { workloads }: ReachableCluster,
): ObservedWorkload[] =>
  workloads.filter(
    ({ addon, usesHostNetwork }) => (addons?.includes(addon) ?? true) && (hasPodNetwork || usesHostNetwork),
  );

/** Whether the pods on working nodes are current and Ready, so that only the nodes that are down explain the rest. */
function worksOnLiveNodes(workload: ObservedWorkload, livePods: readonly ObservedPod[], downCount: number): boolean {
  const readyCount = livePods.filter((pod) => !pod.notReadyReason).length;
  if (!workload.isObserved || readyCount === 0) return false;
  if (workload.kind === "DaemonSet") {
    const isCurrent = livePods.every((pod) => !pod.notReadyReason && !pod.isOutdated);
    return isCurrent && readyCount >= workload.desiredCount - downCount;
  }
  const isCurrent = [workload.currentCount, workload.updatedCount].every((count) => count === workload.desiredCount);
  const pendingCount = livePods.filter((pod) => pod.isUnschedulable).length;
  return isCurrent && readyCount + pendingCount === workload.desiredCount;
}

export function* checkWorkloads(expectations: HealthExpectations, cluster: ReachableCluster): Iterable<Finding> {
  const downNodes = listDownNodes(expectations, cluster);
  for (const workload of listExpectedWorkloads(expectations, cluster)) {
    if (isRolledOut(workload)) continue;
    const { kind, namespace, name, availableCount, desiredCount } = workload;
    const livePods = workload.pods.filter(({ nodeName = "" }) => !downNodes.has(nodeName));
    const subject = getObjectId(kind, namespace, name);
    const outdated = workload.updatedCount < desiredCount ? `, and ${workload.updatedCount} up to date` : "";
    const cause = `${availableCount} of ${desiredCount} pods are available${outdated}`;
    if (downNodes.size > 0 && worksOnLiveNodes(workload, livePods, downNodes.size)) {
      const remedy = "It recovers with the nodes that are down.";
      if (kind === "Deployment") yield { kind: "workload", severity: "warning", subject, cause, remedy };
      continue;
    }
    const isStuck = (pod: ObservedPod): boolean => pod.isStuck || (pod.isUnschedulable && downNodes.size > 0);
    const pod = livePods.find(isStuck) ?? livePods.find(({ notReadyReason }) => notReadyReason);
    yield {
      kind: "workload",
      severity: "error",
      subject,
      cause: pod ? `${cause}; ${pod.notReadyReason}` : cause,
      remedy: `See \`kubectl -n ${namespace} describe ${pod ? `pod ${pod.name}` : `${kind.toLowerCase()} ${name}`}\`.`,
      isStuck: pod !== undefined && isStuck(pod),
    };
  }
}
