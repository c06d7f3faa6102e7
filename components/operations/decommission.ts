import type { ConfigMap, Node, Pod } from "kubernetes-types/core/v1.js";
import type { EndpointSlice } from "kubernetes-types/discovery/v1.js";
import { ignoreStatus } from "../clients/http/request.ts";
import { type KubeAccess, Kubernetes } from "../clients/kubernetes/client.ts";
import type { OpenStack } from "../clients/openstack/client.ts";
import { retryApiCall, waitBestEffort, waitUntil } from "../clients/polling.ts";
import { getNodeRecordName, LABELS } from "../contracts/identifiers.ts";
import { CONTROL_PLANE_TAINT, SYSTEM_PATH } from "../contracts/kubernetes.ts";
import { isStopped } from "../model/node-state.ts";
import { type GuardedServer, verifyServerDeletion } from "./deletion-guards.ts";
import { drainNode } from "./drain.ts";
import { EtcdMemberRemoval } from "./etcd-member-removal.ts";
import { releaseLeases } from "./leader-election.ts";
import { syncVolumes } from "./local-volumes.ts";

export interface NodeRecord {
  readonly serverId: string;
  readonly address: string;
  readonly role: "control-plane" | "minion";
}

export interface DecommissionArgs extends GuardedServer {
  readonly access: KubeAccess;
  /** If `undefined`, the server is assumed to be running. */
  readonly cloud: OpenStack | undefined;
  readonly timeoutSeconds: number;
  readonly onStatus: (status: string) => void;
}

const getRecordPath = (name: string): string => `${SYSTEM_PATH}/configmaps/${getNodeRecordName(name)}`;

/** Falls back to the Node if the record has been deleted. */
async function readRecord(kube: Kubernetes, name: string): Promise<NodeRecord | undefined> {
  const record = await kube.get<ConfigMap>(getRecordPath(name));
  if (record) return record.data as unknown as NodeRecord;
  const node = await kube.get<Node>(`/api/v1/nodes/${name}`);
  const labels = node?.metadata?.labels ?? {};
  const address = node?.status?.addresses?.find(({ type }) => type === "InternalIP")?.address ?? "";
  const role = CONTROL_PLANE_TAINT.key in labels ? "control-plane" : "minion";
  return node && { serverId: labels[LABELS.server] ?? "", address, role };
}

/** Deletes a server's Kubernetes objects. The record is deleted last, so that an interrupted run is retried. */
export async function deleteNodeObjects(kube: Kubernetes, name: string, serverId: string): Promise<void> {
  await kube.delete(`/api/v1/nodes/${name}`);
  // Kubernetes would garbage-collect these pods a minute later; until then kubeadm finds a dead etcd among them.
  for (const { metadata } of await kube.list<Pod>("/api/v1/pods", { fieldSelector: `spec.nodeName=${name}` })) {
    await kube.delete(`/api/v1/namespaces/${metadata?.namespace}/pods/${metadata?.name}?gracePeriodSeconds=0`);
  }
  await releaseLeases(kube, name);
  await syncVolumes(kube, name, serverId, {});
  await kube.delete(getRecordPath(name));
}

/**
 * `api-health.sh` sees the label, releases the API address, and then stops its API server. That must have closed its
 * connections before the server is deleted, or their clients would hang.
 */
function stopApiServer(kube: Kubernetes, name: string, address: string): Promise<void> {
  return waitBestEffort(40, async () => {
    const node = await kube
      .patch<Node>(`/api/v1/nodes/${name}`, { metadata: { labels: { [LABELS.leaving]: "true" } } })
      .catch(ignoreStatus(404));
    if (!node) return undefined;
    const slice = await kube.get<EndpointSlice>(
      "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes",
    );
    if (slice?.endpoints?.some(({ addresses }) => addresses.includes(address))) return "it still serves";
    const probe = `${SYSTEM_PATH}/pods/https:kube-apiserver-${name}:${slice?.ports?.[0]?.port}/proxy/livez`;
    const response = await kube.stream(probe, { timeout: 2000 }).catch(() => undefined);
    return response?.resume() && "it still listens";
  });
}

/** Drains a node, removes its etcd member and deletes its Node. Every phase is idempotent. */
export async function decommissionNode(server: DecommissionArgs): Promise<void> {
  const { access, cloud, name, serverId, timeoutSeconds } = server;
  const kube = new Kubernetes(access);
  const onStatus = (status: string): void => server.onStatus(`removing ${name}: ${status}`);
  const verify = (): Promise<void> =>
    retryApiCall(access.server, `the volumes of ${name}`, () => verifyServerDeletion(kube, cloud, server));
  let record: NodeRecord | undefined;
  await retryApiCall(access.server, `the record of ${name}`, async () => {
    record = await readRecord(kube, name);
  });
  // The server is already decommissioned.
  if (record?.serverId !== serverId) return;
  const { address, role } = record;

  const pollEtcd = (
    subject: string,
    action: (removal: EtcdMemberRemoval) => Promise<string | undefined>,
  ): Promise<void> =>
    waitUntil({ seconds: 90, subject, intervalMs: 1000, onStatus }, async () =>
      action(await EtcdMemberRemoval.prepare(kube, name, address)),
    );
  const awaitQuorum = (): Promise<void> =>
    pollEtcd(`etcd to have quorum without ${name}, which was not removed`, (removal) => removal.findDenialReason());

  await verify();
  if (role === "control-plane") await awaitQuorum();
  const isServerStopped = async (): Promise<boolean> => isStopped((await cloud?.getServerStatus(serverId)) ?? "");
  await drainNode(kube, name, { timeoutSeconds, isServerStopped, onStatus });
  // A claim may have been bound meanwhile.
  await verify();
  if (role === "control-plane") {
    await stopApiServer(kube, name, address);
    // etcd itself rejects a removal that would lose quorum.
    await pollEtcd(`${name} to leave etcd`, (removal) => removal.remove().then(() => undefined));
  }
  await retryApiCall(access.server, `the removal of ${name}`, () => deleteNodeObjects(kube, name, serverId));
}
