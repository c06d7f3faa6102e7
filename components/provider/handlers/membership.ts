import type { ConfigMap } from "kubernetes-types/core/v1.js";
import pLimit from "p-limit";
import { type KubeAccess, Kubernetes } from "../../clients/kubernetes/client.ts";
import { OpenStack } from "../../clients/openstack/client.ts";
import { connectToCloud, describeMismatch, type StoredScope } from "../../clients/openstack/scope.ts";
import { retryApiCall } from "../../clients/polling.ts";
import { getNodeRecordName, LABELS } from "../../contracts/identifiers.ts";
import { CONTROL_PLANE_TAINT, SYSTEM_PATH } from "../../contracts/kubernetes.ts";
import { decommissionNode } from "../../operations/decommission.ts";
import { canProviderDelete } from "../../operations/errored-servers.ts";
import { getOrStartJoin, type JoinArgs } from "../../operations/join.ts";
import { applyLabelsAndTaints, type LabelsAndTaints } from "../../operations/labels-and-taints.ts";
import { syncVolumes } from "../../operations/local-volumes.ts";
import type { LocalVolumes } from "../../spec/node-specs.ts";
import { showStatus } from "../progress.ts";
import { getCurrentAccess, getSession, isProgramRunning } from "../session.ts";

export interface MembershipProps extends LabelsAndTaints {
  readonly clusterId: string;
  /** Changes with the access settings of the API or the cloud. */
  readonly route: string;
  readonly name: string;
  readonly serverId: string;
  readonly address: string;
  readonly isControlPlane: boolean;
  readonly localVolumes: LocalVolumes;
  readonly timeoutSeconds: number;
  /** How many nodes of its pool may be decommissioned concurrently. */
  readonly maxUnavailable: number;
  /** Set if `discardLocalData` names it. */
  readonly discardsData?: boolean;
}

export interface MembershipEphemeralInputs {
  readonly access: KubeAccess;
  readonly scope: StoredScope;
  /** Set for a member whose record, labels or volumes are lost. */
  readonly force: boolean;
  /** Set if the join starts here, before its wait condition, so that it does not count against `--parallel`. */
  readonly join?: JoinArgs;
}

/** Outputs, which the state stores once. A run without the program has no other source for them. */
type Outputs = Pick<MembershipEphemeralInputs, "access"> & Partial<Pick<MembershipEphemeralInputs, "scope">>;

async function registerNode(kube: Kubernetes, previous: LabelsAndTaints, props: MembershipProps): Promise<void> {
  const { name, serverId, address, isControlPlane } = props;
  await kube.apply<ConfigMap>(`${SYSTEM_PATH}/configmaps`, {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: getNodeRecordName(name), labels: { [LABELS.server]: serverId } },
    data: { serverId, address, role: isControlPlane ? "control-plane" : "minion" },
  });
  await applyLabelsAndTaints(kube, name, previous, props);
  await syncVolumes(kube, name, serverId, props.localVolumes);
}

export async function create(
  props: MembershipProps,
  run: MembershipEphemeralInputs,
): Promise<{ id: string; outs: Outputs }> {
  const outs = await update({ ...props, labels: {}, taints: [] }, props, run);
  // The wait condition reports the result.
  if (run.join) getOrStartJoin(getSession(props.clusterId), run.join, showStatus).catch(() => {});
  return { id: props.serverId, outs };
}

export async function update(
  olds: MembershipProps,
  news: MembershipProps,
  { access, scope, force }: MembershipEphemeralInputs,
): Promise<Outputs> {
  const kube = new Kubernetes(access);
  // kubeadm set this label, and a Node that has registered again lacks it.
  const labels = { ...news.labels, ...(force && news.isControlPlane && { [CONTROL_PLANE_TAINT.key]: "" }) };
  await retryApiCall(access.server, `the registration of ${news.name}`, () =>
    registerNode(kube, olds, { ...news, labels }),
  );
  return { access, scope };
}

/** The program has verified its credentials. A run without it logs in here, and verifies them itself. */
async function getCloud({
  clusterId,
  name,
  serverId,
  scope,
}: MembershipProps & Outputs): Promise<OpenStack | undefined> {
  const session = getSession(clusterId).program;
  if (session) return new OpenStack(session.cloud);
  if (isProgramRunning()) throw new Error(`${name} was not removed: this run has replaced the cluster's identity.`);
  if (!scope) return undefined;
  const cloud = await connectToCloud(scope);
  const mismatch = describeMismatch(scope, cloud.access);
  if (mismatch && (await cloud.getServerStatus(serverId)) === "DELETED")
    throw new Error(`${name} was not removed. ${mismatch}`);
  return cloud;
}

export async function remove(props: MembershipProps & Outputs): Promise<void> {
  const { clusterId, serverId, maxUnavailable } = props;
  const session = getSession(clusterId).program;
  if (session?.restoring) return;
  const cloud = await getCloud(props);
  const discardsData = session ? session.discardedIds.includes(serverId) : (props.discardsData ?? false);
  const onStatus = (status: string): void => showStatus(session?.urn ?? "", status);
  const key = (maxUnavailable > 1 && props.labels[LABELS.pool]) || "";
  const queue = getSession(clusterId).removalQueues.getOrInsertComputed(key, () => pLimit(maxUnavailable));
  await queue(() => decommissionNode({ ...props, access: getCurrentAccess(props), cloud, discardsData, onStatus }));
  if (cloud && !canProviderDelete(await cloud.getServerStatus(serverId))) await cloud.deleteServer(serverId);
}
