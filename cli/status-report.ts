/** What `status` shows, from the state, the observed cloud and cluster, and the plan if there is one. */

import type { EtcdMember } from "../components/clients/kubernetes/etcd.ts";
import { METADATA_KEYS } from "../components/contracts/identifiers.ts";
import { findNode, isControlPlane } from "../components/model/node-state.ts";
import type { Server } from "../components/model/observed-cloud.ts";
import type { ObservedCluster, ReachableCluster } from "../components/model/observed-cluster.ts";
import { assessHealth, MINIMAL_EXPECTATIONS } from "../components/plan/health/index.ts";
import { describeFinding, type Finding } from "../components/plan/health/types.ts";
import type { Plan } from "../components/plan/types.ts";
import { formatDuration, formatTable } from "./output.ts";
import type { StoredCluster } from "./stack/stored-cluster.ts";

export interface Observation {
  readonly servers: readonly Server[];
  readonly cluster: ObservedCluster;
  /** What `pulumi up` would do with the current settings, or why that is unknown. */
  readonly plan: Plan | { readonly unknownReason: string };
  /** Those that need the settings. */
  readonly networkFindings: readonly Finding[];
}

interface NodeStatus {
  readonly name: string;
  readonly serverId: string;
  /** Its pool and index. */
  readonly id: string;
  readonly role: "control-plane" | "minion";
  /** Nova's status unless that is ACTIVE, and then the Node's. */
  readonly state: string;
  readonly version: string;
  readonly createdAt: string | null;
  /** Why `pulumi up` would replace or remove it. */
  readonly pendingRoll: string | null;
}

interface ClusterStatus {
  readonly etcdMembers: readonly EtcdMember[] | null;
  readonly addons: readonly { readonly name: string; readonly availableCount: number; readonly desiredCount: number }[];
  readonly certificateExpiry: { readonly ca: string | null; readonly apiServer: string | null };
  readonly lastBackupAt: string | null;
}

export interface StatusReport {
  readonly isHealthy: boolean;
  readonly nodes: readonly NodeStatus[];
  readonly pendingRollUnknownReason: string | null;
  /** `null` while the API is unreachable. */
  readonly cluster: ClusterStatus | null;
  readonly findings: readonly Finding[];
}

function getNodeState({ name, status }: Server, cluster: ObservedCluster): string {
  if (status !== "ACTIVE" || !cluster.reachable) return status;
  const node = findNode(cluster, name);
  if (!node) return "NotJoined";
  return (node.ready === "True" ? "Ready" : "NotReady") + (node.isCordoned ? ",SchedulingDisabled" : "");
}

function getPendingRoll({ id, metadata }: Server, plan: Observation["plan"]): string | null {
  if ("unknownReason" in plan) return null;
  if (plan.removed.some((server) => server.id === id)) return "to be removed";
  return plan.nodes.get(metadata[METADATA_KEYS.nodeId] ?? "")?.reason ?? null;
}

const formatTime = (time: number | undefined): string | null => (time ? new Date(time).toISOString() : null);

function summarizeCluster({ etcd, workloads, expiry, lastBackupAt }: ReachableCluster): ClusterStatus {
  const addons = [...Map.groupBy(workloads, ({ addon }) => addon)].map(([name, members]) => ({
    name,
    availableCount: members.reduce((sum, { availableCount }) => sum + availableCount, 0),
    desiredCount: members.reduce((sum, { desiredCount }) => sum + desiredCount, 0),
  }));
  return {
    etcdMembers: "members" in etcd ? etcd.members : null,
    addons: addons.sort((a, b) => a.name.localeCompare(b.name)),
    certificateExpiry: { ca: formatTime(expiry.ca), apiServer: formatTime(expiry.apiServer) },
    lastBackupAt: lastBackupAt ?? null,
  };
}

const UNFINISHED: Finding = {
  kind: "unfinished",
  severity: "error",
  subject: "The cluster",
  cause: "no `pulumi up` has finished",
  remedy: "Run `pulumi up`.",
};

export function buildStatusReport(
  stored: StoredCluster,
  { servers: existing, cluster, plan, networkFindings }: Observation,
): StatusReport {
  const occupiedIds = new Set(existing.map(({ metadata }) => metadata[METADATA_KEYS.nodeId]));
  const deleted = stored.servers
    .filter(({ metadata }) => !occupiedIds.has(metadata[METADATA_KEYS.nodeId]))
    .map((server): Server => ({ ...server, status: "DELETED", created: "", imageId: "", flavorId: "" }));
  const servers = [...existing, ...deleted];
  const health = assessHealth({
    ...((cluster.reachable && cluster.inventory?.controlPlane) || MINIMAL_EXPECTATIONS),
    servers: servers.map((server) => ({ ...server, isControlPlane: isControlPlane(server), isReplaced: false })),
    hasPodNetwork: stored.immutableSettings["network.cni"] !== "none",
    cluster,
    now: Date.now(),
  });
  const findings = [...(stored.find("Readiness") ? [] : [UNFINISHED]), ...networkFindings, ...health];
  const nodes = servers.map(
    (server): NodeStatus => ({
      name: server.name,
      serverId: server.id,
      id: server.metadata[METADATA_KEYS.nodeId] ?? "",
      role: isControlPlane(server) ? "control-plane" : "minion",
      state: getNodeState(server, cluster),
      version: server.metadata[METADATA_KEYS.kubernetes] ?? "",
      createdAt: server.created || null,
      pendingRoll: getPendingRoll(server, plan),
    }),
  );
  return {
    isHealthy: findings.length === 0,
    nodes: nodes.sort((a, b) => a.role.localeCompare(b.role) || a.id.localeCompare(b.id, "en", { numeric: true })),
    pendingRollUnknownReason: "unknownReason" in plan ? plan.unknownReason : null,
    cluster: cluster.reachable ? summarizeCluster(cluster) : null,
    findings,
  };
}

const formatAge = (time: string): string => formatDuration(Date.now() - Date.parse(time));

function formatCluster({ etcdMembers, addons, certificateExpiry, lastBackupAt }: ClusterStatus): string[] {
  const { ca, apiServer } = certificateExpiry;
  const members = etcdMembers?.map(({ id, name, isLearner }) => (name || id) + (isLearner ? " (learner)" : ""));
  const pods = addons.map(({ name, availableCount, desiredCount }) => `${name} ${availableCount}/${desiredCount}`);
  return formatTable([
    ["etcd members:", members?.sort().join(", ") ?? "unknown"],
    ["Addon pods:", pods.join(", ") || "none"],
    ["Certificates:", `the CA's expires on ${ca?.slice(0, 10)}, the API server's on ${apiServer?.slice(0, 10)}`],
    ["Last backup:", lastBackupAt ? `${lastBackupAt} (${formatAge(lastBackupAt)} ago)` : "none"],
  ]);
}

export function formatStatusReport({ nodes, pendingRollUnknownReason, cluster, findings }: StatusReport): string[] {
  const rows = nodes.map(({ name, id, role, state, version, createdAt, pendingRoll }) => [
    ...[name, id, role, state, version, createdAt ? formatAge(createdAt) : "-"],
    pendingRoll ?? (pendingRollUnknownReason ? "unknown" : "-"),
  ]);
  return [
    ...formatTable([["NAME", "ID", "ROLE", "STATE", "VERSION", "AGE", "PENDING ROLL"], ...rows]),
    ...(pendingRollUnknownReason ? ["", `Pending rolls are unknown. ${pendingRollUnknownReason}`] : []),
    ...(cluster ? ["", ...formatCluster(cluster)] : []),
    "",
    ...(findings.length > 0 ? findings.map((one) => `${one.severity}: ${describeFinding(one)}`) : ["Healthy."]),
  ];
}
