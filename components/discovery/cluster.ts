import { X509Certificate } from "node:crypto";
import type { TLSSocket } from "node:tls";
import type { Node, PersistentVolume, Pod } from "kubernetes-types/core/v1.js";
import pRetry from "p-retry";
import semver from "semver";
import { discoverBackups } from "../backup/jobs.ts";
import { isProgrammingError } from "../clients/http/request.ts";
import { getObjectName, type KubeAccess, Kubernetes } from "../clients/kubernetes/client.ts";
import { connectToEtcd } from "../clients/kubernetes/etcd.ts";
import { observePod } from "../clients/kubernetes/pods.ts";
import { ANNOTATIONS, getNodeRecordName, LABELS } from "../contracts/identifiers.ts";
import { SYSTEM_PATH } from "../contracts/kubernetes.ts";
import type { ObservedCluster, ObservedNode, ReachableCluster } from "../model/observed-cluster.ts";
import { discoverObjects, markScaledToZero } from "./inventory.ts";
import { discoverWorkloads } from "./workloads.ts";

export async function discoverVolumes(
  kube: Kubernetes,
  labelSelector: string,
): Promise<Pick<ReachableCluster, "claims" | "volumeCounts">> {
  const volumes = await kube.list<PersistentVolume>("/api/v1/persistentvolumes", { labelSelector });
  const [claims, volumeCounts] = [new Map<string, string[]>(), new Map<string, number>()];
  for (const { metadata, spec, status } of volumes) {
    const ownerId = metadata?.labels?.[LABELS.cinderVolume] ?? metadata?.labels?.[LABELS.server] ?? "";
    volumeCounts.set(ownerId, (volumeCounts.get(ownerId) ?? 0) + 1);
    if (!spec?.claimRef || status?.phase === "Released") continue;
    claims.getOrInsert(ownerId, []).push(`${spec.claimRef.namespace}/${spec.claimRef.name}`);
  }
  return { claims, volumeCounts };
}

async function listRecords(kube: Kubernetes): Promise<Map<string, string>> {
  const records = await kube.listMetadata(`${SYSTEM_PATH}/configmaps`, { labelSelector: LABELS.server });
  return new Map(
    records.map((record) => [
      record.metadata?.labels?.[LABELS.server] ?? "",
      getObjectName(record).slice(getNodeRecordName("").length),
    ]),
  );
}

export function observeNode({ metadata = {}, spec, status }: Node): ObservedNode {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  return {
    name: metadata.name ?? "",
    serverId: metadata.labels?.[LABELS.server],
    ready: (ready?.status ?? "Unknown") as ObservedNode["ready"],
    message: ready?.message?.replace(/\.$/, "") ?? "it has not reported",
    isCordoned: spec?.unschedulable ?? false,
    isDraining: metadata.annotations?.[ANNOTATIONS.draining] !== undefined,
    isLeaving: metadata.labels?.[LABELS.leaving] !== undefined,
  };
}

export const getEtcdVersions = (etcdPods: readonly Pod[]): Map<string, string> =>
  new Map(
    etcdPods.flatMap(({ spec }) => {
      const version = semver.coerce(/^[^@]+:([^:/@]+)(@|$)/.exec(spec?.containers[0]?.image ?? "")?.[1])?.version;
      return spec?.nodeName && version ? [[spec.nodeName, version] as const] : [];
    }),
  );

async function discoverControlPlane(
  kube: Kubernetes,
): Promise<Pick<ReachableCluster, "staticPods" | "etcd" | "etcdVersions">> {
  const pods = await kube.list<Pod>(`${SYSTEM_PATH}/pods`, { labelSelector: "tier=control-plane" });
  const etcdPods = pods.filter(({ metadata }) => metadata?.labels?.component === "etcd");
  const etcd = await connectToEtcd(kube, etcdPods).then(
    ({ members }) => ({ members }),
    ({ message }: Error) => ({ error: message }),
  );
  const staticPods = new Map(pods.map((pod) => [getObjectName(pod), observePod(pod)]));
  return { staticPods, etcd, etcdVersions: getEtcdVersions(etcdPods) };
}

async function inspectConnection(kube: Kubernetes): Promise<Pick<ReachableCluster, "expiry" | "clientAddress">> {
  const response = await kube.stream("/version", {});
  const socket = response.socket as TLSSocket;
  const apiServer = socket.getPeerX509Certificate()?.validToDate.getTime();
  const clientAddress = socket.localAddress;
  response.resume();
  return { expiry: { ca: new X509Certificate(kube.access.ca).validToDate.getTime(), apiServer }, clientAddress };
}

/** Read-only. It throws if the API does not respond. */
export async function discoverCluster(kube: Kubernetes): Promise<ReachableCluster> {
  const [controlPlane, connection, objects, nodes, volumes, records, workloads, backups] = await Promise.all([
    discoverControlPlane(kube),
    inspectConnection(kube),
    discoverObjects(kube),
    kube.list<Node>("/api/v1/nodes"),
    discoverVolumes(kube, LABELS.volume),
    listRecords(kube),
    discoverWorkloads(kube),
    discoverBackups(kube),
  ]);
  return {
    reachable: true,
    ...controlPlane,
    ...connection,
    inventory: objects.inventory,
    objects: markScaledToZero(objects.objects, workloads),
    nodes: new Map(nodes.map((node) => [getObjectName(node), observeNode(node)])),
    ...volumes,
    records,
    workloads,
    ...backups,
  };
}

/** The retry covers a failover of the API's VIP. */
export function tryDiscoverCluster(access: KubeAccess, retries = 1): Promise<ObservedCluster> {
  const options = { retries, minTimeout: 3000, factor: 1 };
  return pRetry(() => discoverCluster(new Kubernetes(access)), options).catch((error: unknown) => {
    if (isProgrammingError(error)) throw error;
    return { reachable: false, reason: (error as Error).message };
  });
}
