/** What a rotation changes inside the cluster. The rolls do the rest. Each function is idempotent. */
import type { ConfigMap, Pod } from "kubernetes-types/core/v1.js";
import pLimit from "p-limit";
import { parse } from "yaml";
import { ignoreStatus } from "../clients/http/request.ts";
import { getNamespacedName, type Kubernetes } from "../clients/kubernetes/client.ts";
import { retryApiCall, waitUntil } from "../clients/polling.ts";
import { SYSTEM_PATH } from "../contracts/kubernetes.ts";
import { CONTROL_PLANE_GROUP, getAdminGroup, KUBEADM_ADMIN_GROUP } from "../pki/administrators.ts";
import { renderYaml } from "../util/yaml.ts";
import { evictPod } from "./drain.ts";

const MAX_CONCURRENT_WRITES = 8;
const RBAC_GROUP = "rbac.authorization.k8s.io";

/** The API server writes an unchanged Secret again if any key but the active one decrypted it. */
export async function rewriteSecrets(kube: Kubernetes): Promise<void> {
  const { server } = kube.access;
  const secrets = await retryApiCall(server, "the list of Secrets", () => kube.listMetadata("/api/v1/secrets"));
  await pLimit(MAX_CONCURRENT_WRITES).map(secrets, (secret) =>
    retryApiCall(server, `the rewrite of the Secret ${getNamespacedName(secret)}`, () =>
      kube
        .patch(`/api/v1/namespaces/${secret.metadata?.namespace}/secrets/${secret.metadata?.name}`, {})
        .catch(ignoreStatus(404)),
    ),
  );
}

/** A joining node takes its CA bundle from here. */
export async function publishCaBundle(kube: Kubernetes, bundle: string): Promise<void> {
  const path = "/api/v1/namespaces/kube-public/configmaps/cluster-info";
  const kubeconfig = parse((await kube.call<ConfigMap>("GET", path)).data?.kubeconfig ?? "");
  kubeconfig.clusters[0].cluster["certificate-authority-data"] = Buffer.from(bundle).toString("base64");
  await kube.patch(path, { data: { kubeconfig: renderYaml(kubeconfig) } });
}

/**
 * A pod may read the CA bundle only when it starts. Those on control planes can have started while an outdated
 * controller manager still published the old one. They are evicted one node at a time.
 */
export async function restartPods(kube: Kubernetes, nodeNames: readonly string[], seconds: number): Promise<void> {
  for (const name of nodeNames) {
    const listPods = async (): Promise<Pod[]> =>
      (await kube.list<Pod>("/api/v1/pods", { fieldSelector: `spec.nodeName=${name},status.phase=Running` })).filter(
        ({ metadata }) => !metadata?.ownerReferences?.some(({ kind }) => kind === "Node"),
      );
    const outdated = await retryApiCall(kube.access.server, `the pods of ${name}`, listPods);
    const outdatedUids = new Set(outdated.map(({ metadata }) => metadata?.uid));
    await waitUntil({ seconds, subject: `the restart of the pods on ${name}`, intervalMs: 500 }, async () => {
      const pods = (await listPods()).filter(({ metadata }) => outdatedUids.has(metadata?.uid));
      const denialReasons = await Promise.all(pods.map((pod) => evictPod(kube, pod)));
      return pods.length > 0 ? (denialReasons.find(Boolean) ?? "waiting for them to terminate") : undefined;
    });
  }
}

/** API servers only ever add CAs to this ConfigMap, which aggregated APIs trust. They create it again at once. */
export const resetAggregationTrust = (kube: Kubernetes): Promise<void> =>
  kube.delete(`${SYSTEM_PATH}/configmaps/extension-apiserver-authentication`);

/** Leaves cluster-admin to the administrators of `generation`, and to the control planes. */
export async function bindAdministrators(kube: Kubernetes, clusterId: string, generation: number): Promise<void> {
  const bindGroup = (name: string, group: string): Promise<unknown> =>
    kube.apply(`/apis/${RBAC_GROUP}/v1/clusterrolebindings`, {
      apiVersion: `${RBAC_GROUP}/v1`,
      kind: "ClusterRoleBinding",
      metadata: { name },
      roleRef: { apiGroup: RBAC_GROUP, kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ apiGroup: RBAC_GROUP, kind: "Group", name: group }],
    });
  await bindGroup("openstack-k8s:admins", getAdminGroup(clusterId, generation));
  if (generation > 0) await bindGroup(KUBEADM_ADMIN_GROUP, CONTROL_PLANE_GROUP);
}
