/** What must happen before the engine replaces or deletes a server, and the repairs that need no new server. */
import { ignoreStatus } from "../../clients/http/request.ts";
import { Kubernetes } from "../../clients/kubernetes/client.ts";
import { OpenStack } from "../../clients/openstack/client.ts";
import { retryApiCall } from "../../clients/polling.ts";
import type { NamedResource } from "../../model/observed-cloud.ts";
import { decommissionNode } from "../../operations/decommission.ts";
import { setCordon } from "../../operations/drain.ts";
import { restartPods, rewriteSecrets } from "../../operations/rotation.ts";
import { showStatus } from "../progress.ts";
import type { ProgramContext } from "../session.ts";

export interface PreparationProps {
  readonly clusterId: string;
  /** A hash of the servers that exist after this run. */
  readonly servers: string;
}

export interface PreparationEphemeralInputs {
  readonly session: ProgramContext;
  readonly force: boolean;
  /** Servers that run nothing: those in ERROR, which the provider fails to delete, and those that no longer exist. */
  readonly deadServers: readonly NamedResource[];
  readonly softDeletedIds: readonly string[];
  /** Nodes that are retained, and that an interrupted drain left cordoned. */
  readonly cordonedNodes: readonly string[];
  /** Set before the first server drops an old encryption key. */
  readonly rewritesSecrets: boolean;
  /** The nodes whose pods restart, before the first server signs with a new CA. */
  readonly restartedNodes: readonly string[];
}

/**
 * From 1.34.8, 1.35.5 and 1.36.1 an API server has no other permission to access kubelets. Only `kubeadm init` and
 * `kubeadm upgrade apply` create this, and an upgrade by join runs neither.
 */
const KUBELET_CLIENT_BINDING = {
  apiVersion: "rbac.authorization.k8s.io/v1",
  kind: "ClusterRoleBinding",
  metadata: { name: "kubeadm:apiserver-kubelet-client" },
  roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "system:kubelet-api-admin" },
  subjects: [{ apiGroup: "rbac.authorization.k8s.io", kind: "User", name: "kube-apiserver-kubelet-client" }],
};

async function prepareCluster(kube: Kubernetes, cordonedNodes: readonly string[]): Promise<void> {
  const bindings = `/apis/${KUBELET_CLIENT_BINDING.apiVersion}/clusterrolebindings`;
  await kube.call("POST", bindings, KUBELET_CLIENT_BINDING).catch(ignoreStatus(409));
  for (const name of cordonedNodes) await setCordon(kube, name, false).catch(ignoreStatus(404));
}

export async function update(
  _: PreparationProps,
  __: PreparationProps,
  run: PreparationEphemeralInputs,
): Promise<undefined> {
  const { access, timeoutSeconds, discardedIds, urn } = run.session;
  const cloud = new OpenStack(run.session.cloud);
  if (access)
    await retryApiCall(access.server, "the API", () => prepareCluster(new Kubernetes(access), run.cordonedNodes));
  for (const { id, name } of run.deadServers) {
    const server = { name, serverId: id, discardsData: discardedIds.includes(id) };
    if (access)
      await decommissionNode({ ...server, access, cloud, timeoutSeconds, onStatus: (text) => showStatus(urn, text) });
    await cloud.deleteServer(id);
  }
  if (access && run.rewritesSecrets) await rewriteSecrets(new Kubernetes(access));
  if (access) await restartPods(new Kubernetes(access), run.restartedNodes, timeoutSeconds);
  await Promise.all(run.softDeletedIds.map((id) => cloud.deleteServer(id)));
}

export async function create(props: PreparationProps, run: PreparationEphemeralInputs): Promise<{ id: string }> {
  await update(props, props, run);
  return { id: props.clusterId };
}
