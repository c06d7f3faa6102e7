/** Looks up the objects that the last `up` declared. */
import type { ConfigMap } from "kubernetes-types/core/v1.js";
import { hasStatus, ignoreStatus } from "../clients/http/request.ts";
import type { KubeObject, Kubernetes } from "../clients/kubernetes/client.ts";
import { ANNOTATIONS, INVENTORY_NAME, LABELS } from "../contracts/identifiers.ts";
import { SYSTEM_PATH } from "../contracts/kubernetes.ts";
import {
  getObjectId,
  type Inventory,
  type InventoryObject,
  type ObservedObject,
  type ObservedWorkload,
  type ReachableCluster,
} from "../model/observed-cluster.ts";

const OBJECT_PATH = /^(?<group>.*?)(?:\/namespaces\/(?<namespace>[^/]+))?\/(?<resource>[^/]+)\/(?<name>[^/]+)$/;

async function readInventory(kube: Kubernetes): Promise<Inventory | undefined> {
  const data = (await kube.get<ConfigMap>(`${SYSTEM_PATH}/configmaps/${INVENTORY_NAME}`))?.data;
  try {
    const controlPlane = data?.controlPlane ? JSON.parse(data.controlPlane) : undefined;
    return data && { objects: JSON.parse(data.objects ?? ""), nodeIds: JSON.parse(data.slots ?? ""), controlPlane };
  } catch {
    // It was edited by hand, and the next `up` writes it again.
    return undefined;
  }
}

/** A kind whose webhook or aggregated API is down cannot be read. That must not hide the rest of the cluster. */
const assumePresent =
  (object: InventoryObject) =>
  (error: unknown): ObservedObject => {
    if (!hasStatus(error, 500, 503) || /^\/(api|apis\/apps)\//.test(object.path)) throw error;
    return { ...object, state: "present" };
  };

/** Lists each kind once. An object that is not listed may only have lost its label, so it is then read by name. */
export async function discoverObjects(kube: Kubernetes): Promise<Pick<ReachableCluster, "inventory" | "objects">> {
  const inventory = await readInventory(kube);
  const lists = new Map<string, Promise<KubeObject[] | undefined>>();

  async function observeObject(object: InventoryObject): Promise<ObservedObject> {
    const { group, namespace, resource, name } = OBJECT_PATH.exec(object.path)?.groups ?? {};
    const query: Record<string, string> = object.definitions ? {} : { labelSelector: LABELS.addon };
    const listed = await lists.getOrInsertComputed(`${group}/${resource}`, (collection) =>
      kube.listMetadata(collection, query).catch(ignoreStatus(404)),
    );
    const liveObject =
      listed?.find(({ metadata }) => metadata?.name === name && metadata?.namespace === namespace) ??
      (await kube.get<KubeObject>(object.path));
    const generation = liveObject?.metadata?.annotations?.[ANNOTATIONS.generation];
    return { ...object, state: liveObject ? "present" : "missing", generation };
  }

  const objects = await Promise.all(
    inventory?.objects.map((object) => observeObject(object).catch(assumePresent(object))) ?? [],
  );
  return { inventory, objects: new Map(objects.map((object) => [object.id, object])) };
}

export function markScaledToZero(
  objects: ReachableCluster["objects"],
  workloads: readonly ObservedWorkload[],
): ReachableCluster["objects"] {
  const marked = new Map(objects);
  for (const { kind, namespace, name, desiredCount } of workloads) {
    const object = objects.get(getObjectId(kind, namespace, name));
    if (object?.needsReplicas && desiredCount === 0) marked.set(object.id, { ...object, state: "scaled-to-zero" });
  }
  return marked;
}
