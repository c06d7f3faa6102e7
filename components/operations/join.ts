/** Creates a server's bootstrap token, monitors its boot, and waits until its Node is Ready. */

import type { Node, Pod } from "kubernetes-types/core/v1.js";
import { isConditionTrue, type KubeAccess, Kubernetes } from "../clients/kubernetes/client.ts";
import { Informer } from "../clients/kubernetes/informer.ts";
import { getPodNotReadyReason } from "../clients/kubernetes/pods.ts";
import { type CloudAccess, OpenStack } from "../clients/openstack/client.ts";
import {
  AbortedError,
  NonRetryableError,
  ReachabilityMonitor,
  retryApiCall,
  TimeoutError,
  waitUntil,
} from "../clients/polling.ts";
import { LABELS } from "../contracts/identifiers.ts";
import { CONTROL_PLANE_TAINT, SYSTEM_PATH } from "../contracts/kubernetes.ts";
import { type ControlPlaneSecrets, renderControlPlaneFiles } from "../pki/control-plane-files.ts";
import { encryptFiles } from "../pki/encryption.ts";
import { type BootingServer, getBootMonitor, type StatusListener } from "./boot-monitor.ts";
import { createBootstrapToken, revokeBootstrapToken, TOKEN_TTL_SECONDS } from "./bootstrap-token.ts";
import { decommissionNode } from "./decommission.ts";
import { applyLabelsAndTaints, type LabelsAndTaints } from "./labels-and-taints.ts";
import type { ClusterSession } from "./session.ts";

export interface JoinArgs {
  readonly cloud: CloudAccess;
  readonly access: KubeAccess;
  readonly server: BootingServer;
  readonly token: string;
  readonly labelsAndTaints: LabelsAndTaints;
  /** For a control plane only. */
  readonly secrets?: ControlPlaneSecrets;
  readonly address: string;
  /** If the stack installs no pod network, a Node is Ready only once the user has installed one. */
  readonly needsReady: boolean;
  /** Whether another node follows in the rolling update, so that this one's system pods must be Ready too. */
  readonly awaitsSystemPods: boolean;
  /** Servers that this one replaces. */
  readonly predecessors: readonly {
    readonly id: string;
    readonly name: string;
    readonly ready: boolean;
    readonly discardsData: boolean;
  }[];
  /** A server that joined in an earlier run. If it is down now, that is a health finding and no reason to wait. */
  readonly downServerId?: string;
  readonly timeoutSeconds: number;
}

async function runJoin(session: ClusterSession, args: JoinArgs, listener: StatusListener): Promise<void> {
  const { name, isControlPlane } = args.server;
  const [cloud, kube, boot] = [
    new OpenStack(args.cloud),
    new Kubernetes(args.access),
    getBootMonitor(session, args.server),
  ];
  // One watch serves all of a cluster's joins.
  session.nodeInformer ??= new Informer<Node>(kube, "/api/v1/nodes");
  const nodes = session.nodeInformer;
  const route = new ReachabilityMonitor(args.access.server);
  const revokeToken = (): Promise<void> =>
    retryApiCall(args.access.server, "the token's revocation", () => revokeBootstrapToken(kube, args.token));
  const onStatus = (status: string): void => boot.reportStatus(listener, status);
  let tokenRenewedAt = 0;

  async function renewTokenIfDue(): Promise<string> {
    const { key } = boot.report;
    if (
      Date.now() - tokenRenewedAt > (TOKEN_TTL_SECONDS * 1000) / 3 &&
      (key || !args.secrets) &&
      boot.report.state !== "done"
    ) {
      const files = args.secrets && (await renderControlPlaneFiles(args.secrets, { name, address: args.address }));
      await createBootstrapToken(kube, name, args.token, files && key && encryptFiles(files, key));
      tokenRenewedAt = Date.now();
    }
    return boot.step;
  }

  async function pollJoin(): Promise<string | undefined> {
    session.abortIfFailed();
    if (nodes.synced || nodes.error) route.recordResult(nodes.error);
    const node = nodes.items.get(name);
    boot.poll(cloud, isControlPlane && node ? 500 : undefined);
    if (!nodes.synced) return `waiting for the API${nodes.error ? ` (${nodes.error.message})` : ""}`;
    if (!node) return renewTokenIfDue();
    // A kubelet may not set every label on its Node, and does not know its server's id.
    if (!node.metadata?.labels?.[LABELS.server])
      await applyLabelsAndTaints(kube, name, args.labelsAndTaints, args.labelsAndTaints);
    // A control plane's Node is Ready before its etcd member is promoted to a voting member.
    if (isControlPlane && boot.report.state === "booting") return boot.step;
    if (isControlPlane && node?.metadata?.labels?.[CONTROL_PLANE_TAINT.key] === undefined) return "join";
    if (!args.needsReady) return undefined;
    const ready = node?.status?.conditions?.find(({ type }) => type === "Ready");
    if (!isConditionTrue(node?.status?.conditions)) return `joined, not Ready yet: ${ready?.message}`;
    if (!args.awaitsSystemPods) return undefined;
    const pods = await kube.list<Pod>(`${SYSTEM_PATH}/pods`, { fieldSelector: `spec.nodeName=${name}` });
    return pods
      .filter(({ metadata }) => /^(DaemonSet|Node)$/.test(metadata?.ownerReferences?.[0]?.kind ?? ""))
      .map(getPodNotReadyReason)
      .find(Boolean);
  }

  async function decommissionPredecessors(ready: boolean): Promise<void> {
    for (const predecessor of args.predecessors.filter((server) => server.ready === ready)) {
      onStatus(`replacing ${predecessor.name}`);
      const { access, timeoutSeconds } = args;
      await decommissionNode({ ...predecessor, serverId: predecessor.id, access, cloud, timeoutSeconds, onStatus });
    }
  }

  if (args.downServerId === args.server.serverId) return;
  // A predecessor that failed to join may still be a learner, and etcd allows only one.
  await decommissionPredecessors(false);
  try {
    await waitUntil({ seconds: args.timeoutSeconds, subject: name, onStatus }, pollJoin);
  } catch (error) {
    // A join that is in progress may finish; its token expires after its TTL.
    if (error instanceof AbortedError || nodes.error) throw error;
    await revokeToken();
    if (!(error instanceof TimeoutError)) throw error;
    // A control plane that has joined may hold the only copy of etcd's data.
    if (!isControlPlane || !nodes.items.has(name)) await boot.recordState(cloud, "failed");
    throw new NonRetryableError(error.message + boot.consoleTail);
  }
  await Promise.all([revokeToken(), boot.recordState(cloud, "ready")]);
  await decommissionPredecessors(true);
  onStatus("Ready");
}

/** Starts a server's join, or returns the one in progress. */
export function getOrStartJoin(session: ClusterSession, args: JoinArgs, listener: StatusListener): Promise<void> {
  const { serverId, name } = args.server;
  return session.joins.getOrInsertComputed(serverId, () =>
    session.runWithFailFast(name, () => runJoin(session, args, listener)),
  );
}
