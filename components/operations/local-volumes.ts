import type { PersistentVolume } from "kubernetes-types/core/v1.js";
import { getObjectName, type Kubernetes } from "../clients/kubernetes/client.ts";
import { LABELS } from "../contracts/identifiers.ts";
import type { LocalVolumes } from "../spec/node-specs.ts";

export const LOCAL_CLASS = "local";
export const PERSISTENT_VOLUMES_PATH = "/api/v1/persistentvolumes";

export function buildLocalVolume(
  metadata: NonNullable<PersistentVolume["metadata"]>,
  { path, sizeGiB }: { readonly path: string; readonly sizeGiB: number },
  nodeLabels: Readonly<Record<string, string>>,
): PersistentVolume {
  const matchExpressions = Object.entries(nodeLabels).map(([key, value]) => ({ key, operator: "In", values: [value] }));
  return {
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata,
    spec: {
      storageClassName: LOCAL_CLASS,
      capacity: { storage: `${sizeGiB}Gi` },
      accessModes: ["ReadWriteOnce"],
      persistentVolumeReclaimPolicy: "Retain",
      local: { path },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
    },
  };
}

/**
 * Reconciles a server's PersistentVolumes with `volumes`. They are tied to the server: a pod whose data was deleted
 * with it stays Pending, and does not start on an empty directory.
 */
export async function syncVolumes(
  kube: Kubernetes,
  node: string,
  serverId: string,
  volumes: LocalVolumes,
): Promise<void> {
  const existing = await kube.list<PersistentVolume>(PERSISTENT_VOLUMES_PATH, {
    labelSelector: `${LABELS.server}=${serverId}`,
  });
  const paths = new Set(Object.values(volumes).map(({ path }) => path));
  for (const volume of existing.filter(({ spec }) => !paths.has(spec?.local?.path ?? ""))) {
    await kube.delete(`${PERSISTENT_VOLUMES_PATH}/${getObjectName(volume)}`);
  }
  for (const [name, { path, sizeGiB }] of Object.entries(volumes)) {
    // A directory is one volume, also when its setting is renamed.
    const existingVolume = existing.find(({ spec }) => spec?.local?.path === path);
    const labels = { [LABELS.server]: serverId, [LABELS.volume]: name };
    // After `--replace` the node has its old name, and a claim may still be bound to the old server's volume.
    const isNameInUse = !existingVolume && (await kube.get(`${PERSISTENT_VOLUMES_PATH}/${node}-${name}`)) !== undefined;
    const metadata = {
      name: existingVolume ? getObjectName(existingVolume) : `${node}-${name}${isNameInUse ? `-${serverId}` : ""}`,
      labels,
    };
    await kube.apply(
      PERSISTENT_VOLUMES_PATH,
      buildLocalVolume(metadata, { path, sizeGiB }, { [LABELS.server]: serverId }),
    );
  }
}
