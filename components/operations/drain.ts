import type { Node, Pod } from "kubernetes-types/core/v1.js";
import { hasStatus } from "../clients/http/request.ts";
import { getNamespacedName, type Kubernetes } from "../clients/kubernetes/client.ts";
import { ReachabilityMonitor, retryApiCall, waitUntil } from "../clients/polling.ts";
import { ANNOTATIONS } from "../contracts/identifiers.ts";
import { observeNode } from "../discovery/cluster.ts";
import { awaitLeaders } from "./leader-election.ts";

export interface DrainOptions {
  readonly timeoutSeconds: number;
  /** Queries Nova. The Node of a server that has just failed stays Ready for most of a minute. */
  readonly isServerStopped: () => Promise<boolean>;
  readonly onStatus: (status: string) => void;
}

const SERVER_CHECK_INTERVAL_MS = 5000;

const needsEviction = ({ metadata, status }: Pod): boolean =>
  !metadata?.ownerReferences?.some(({ kind }) => kind === "DaemonSet" || kind === "Node") &&
  status?.phase !== "Succeeded" &&
  status?.phase !== "Failed";

/** The deletion timestamp is the end of the grace period. */
const isPastGracePeriod = ({ metadata }: Pod): boolean => Date.parse(metadata?.deletionTimestamp ?? "") < Date.now();

/** Returns the denial reason if a disruption budget blocks the eviction. */
export async function evictPod(kube: Kubernetes, pod: Pod): Promise<string | undefined> {
  const { name, namespace, deletionTimestamp } = pod.metadata ?? {};
  if (deletionTimestamp) return undefined;
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name, namespace } };
  try {
    await kube.call("POST", `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, eviction);
  } catch (error) {
    if (hasStatus(error, 429)) return `a disruption budget keeps pod ${getNamespacedName(pod)}`;
    if (!hasStatus(error, 404)) throw error;
  }
  return undefined;
}

export const setCordon = (kube: Kubernetes, name: string, isCordoned: boolean): Promise<unknown> =>
  kube.patch(`/api/v1/nodes/${name}`, {
    metadata: { annotations: { [ANNOTATIONS.draining]: isCordoned ? "true" : null } },
    spec: { unschedulable: isCordoned || null },
  });

/** Evicts a node's pods and waits until they have terminated. On failure, it reverts its cordon. */
export async function drainNode(kube: Kubernetes, name: string, options: DrainOptions): Promise<void> {
  const route = new ReachabilityMonitor(kube.access.server);
  let isOwnCordon = false;
  let serverCheckedAt = 0;
  let leaders: Promise<void> | undefined;

  async function pollDrain(): Promise<string | undefined> {
    const nodeObject = await route.trackCall(kube.get<Node>(`/api/v1/nodes/${name}`));
    const node = nodeObject && observeNode(nodeObject);
    // A node that is down serves nothing, and could never confirm that its pods have terminated.
    if (!node || node.ready === "Unknown") return undefined;
    if (Date.now() - serverCheckedAt > SERVER_CHECK_INTERVAL_MS) {
      if (await options.isServerStopped()) return undefined;
      serverCheckedAt = Date.now();
    }
    isOwnCordon = node.isDraining || !node.isCordoned;
    if (!node.isCordoned) await setCordon(kube, name, true);
    const nodePods = await kube.list<Pod>("/api/v1/pods", { fieldSelector: `spec.nodeName=${name}` });
    // A kubelet whose container runtime has failed reports that, but terminates no pod.
    const pods = nodePods.filter((pod) => needsEviction(pod) && !(node.ready === "False" && isPastGracePeriod(pod)));
    if (pods.length === 0) return undefined;
    leaders ??= awaitLeaders(kube);
    await leaders;
    const denialReasons = (await Promise.all(pods.map((pod) => evictPod(kube, pod)))).filter(Boolean);
    return denialReasons.length > 0
      ? denialReasons.join("; ")
      : `waiting for ${pods.map(getNamespacedName).join(", ")} to terminate`;
  }

  const subject = `the drain of ${name}, which stays in the cluster`;
  const { timeoutSeconds: seconds, onStatus } = options;
  await waitUntil({ seconds, subject, intervalMs: 500, onStatus }, pollDrain).catch(async (error) => {
    if (isOwnCordon)
      await retryApiCall(kube.access.server, `${name} to take pods again`, () => setCordon(kube, name, false));
    throw error;
  });
}
