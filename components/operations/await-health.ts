/** The end of `up`: waits until the health findings show no error, and unblocks rollouts stalled by down nodes. */
import pLimit from "p-limit";
import { type KubeAccess, Kubernetes } from "../clients/kubernetes/client.ts";
import type { ObservedPod } from "../clients/kubernetes/pods.ts";
import { NonRetryableError, ReachabilityMonitor, retryApiCall, waitUntil } from "../clients/polling.ts";
import { discoverCluster } from "../discovery/cluster.ts";
import { isServerDown, isStopped } from "../model/node-state.ts";
import type { ObservedWorkload, ReachableCluster } from "../model/observed-cluster.ts";
import { listDownNodes, listExpectedWorkloads } from "../plan/health/addons.ts";
import { assessHealth } from "../plan/health/index.ts";
import { describeFinding, type Finding, type HealthExpectations } from "../plan/health/types.ts";
import { type Declarations, writeInventory } from "./inventory.ts";

export interface HealthCheck {
  readonly access: KubeAccess;
  readonly expectations: HealthExpectations;
  readonly declarations: Declarations;
  /** The nodes that were down when the run began. Any other gets time to recover. */
  readonly downNodes: readonly string[];
  readonly timeoutSeconds: number;
}

const STUCK_TIMEOUT_MS = 90_000;
/** Longer than the 50 s after which Kubernetes marks an unresponsive node as not Ready. */
const NODE_TIMEOUT_MS = 60_000;

/**
 * Kubernetes leaves a Deployment's pod on a dead node for five minutes, and counts a DaemonSet's pod there against its
 * `maxUnavailable`, which can block the rollout indefinitely.
 */
function listBlockingPods({ kind, pods }: ObservedWorkload, downNodes: ReadonlySet<string>): ObservedPod[] {
  const { down = [], live = [] } = Object.groupBy(pods, ({ nodeName = "" }) =>
    downNodes.has(nodeName) ? "down" : "live",
  );
  if (kind === "Deployment") return down;
  return live.every((pod) => !pod.notReadyReason) ? live.filter((pod) => pod.isOutdated).slice(0, 1) : [];
}

async function unblockWorkloads(
  kube: Kubernetes,
  expectations: HealthExpectations,
  cluster: ReachableCluster,
): Promise<void> {
  const downNodes = listDownNodes(expectations, cluster);
  if (downNodes.size === 0) return;
  for (const workload of listExpectedWorkloads(expectations, cluster)) {
    // A pod that is terminating, or has yet to be created, is unavailable too.
    if (workload.kind === "DaemonSet" && workload.availableCount < workload.desiredCount - downNodes.size) continue;
    for (const { namespace, name } of listBlockingPods(workload, downNodes)) {
      await kube.delete(`/api/v1/namespaces/${namespace}/pods/${name}`);
    }
  }
}

/** Returns the warnings that remain. `onStatus` may throw to end the wait. */
export async function awaitHealth(check: HealthCheck, onStatus: (status: string) => void): Promise<Finding[]> {
  const { access, expectations } = check;
  const [kube, route] = [new Kubernetes(access), new ReachabilityMonitor(access.server)];
  const retainedServers = expectations.servers.filter(({ isReplaced }) => !isReplaced);
  const verified = new Set<string>();
  let findings: Finding[] = [];
  let stuckSince: number | undefined;

  await retryApiCall(access.server, "the API", () => writeInventory(kube, check.declarations, expectations), onStatus);
  const startedAt = Date.now();

  /** The state of a node's pods is unreliable until its Ready condition is stable. */
  function findUnsettledNode(cluster: ReachableCluster): string | undefined {
    const downNodes = listDownNodes(expectations, cluster);
    const unsettled = retainedServers.find(({ name, status }) =>
      isStopped(status)
        ? cluster.nodes.has(name) && !downNodes.has(name)
        : downNodes.has(name) && !check.downNodes.includes(name),
    );
    return unsettled && Date.now() - startedAt < NODE_TIMEOUT_MS ? unsettled.name : undefined;
  }

  function failIfMissing(cluster: ReachableCluster): void {
    const missingIds = [
      ...retainedServers
        .map(({ name }) => name)
        .filter((name) => !cluster.nodes.has(name) && !check.downNodes.includes(name)),
      ...cluster.objects.values().flatMap(({ id, state }) => (state === "missing" ? [id] : [])),
    ];
    if (missingIds.length === 0) return;
    throw new NonRetryableError(
      `The cluster lacks ${missingIds.join(", ")}. Run \`pulumi up\` again, which replaces what is missing.`,
    );
  }

  async function pollHealth(): Promise<string | undefined> {
    const cluster = await route.trackCall(discoverCluster(kube));
    failIfMissing(cluster);
    await unblockWorkloads(kube, expectations, cluster);
    findings = assessHealth({ ...expectations, cluster, now: Date.now() });
    const errors = findings.filter(({ severity }) => severity === "error");
    const stuck = errors.find(({ isStuck }) => isStuck);
    // A crashing pod leaves its back-off periodically, so the timer resets only when no error remains.
    stuckSince = errors.length === 0 ? undefined : (stuckSince ?? (stuck && Date.now()));
    if (stuck && stuckSince && Date.now() - stuckSince > STUCK_TIMEOUT_MS) {
      throw new NonRetryableError(
        `The cluster does not become ready:\n  ${findings.map(describeFinding).join("\n  ")}`,
      );
    }
    const blocking = stuck ?? errors[0];
    if (blocking) return `${blocking.subject}: ${blocking.cause}`;
    const unsettled = findUnsettledNode(cluster);
    if (unsettled) return `waiting for the Ready condition of ${unsettled} to settle`;
    // Logs and exec need each kubelet's serving certificate.
    const running = retainedServers.filter((server) => !isServerDown(server, cluster, expectations.hasPodNetwork));
    await pLimit(8).map(running, async ({ name }) => {
      if (!verified.has(name)) await kube.call("GET", `/api/v1/nodes/${name}/proxy/healthz`);
      verified.add(name);
    });
    return undefined;
  }

  const poll = {
    seconds: check.timeoutSeconds,
    subject: "the system pods",
    intervalMs: 700 + 10 * retainedServers.length,
  };
  await waitUntil({ ...poll, onStatus }, pollHealth);
  return findings;
}
