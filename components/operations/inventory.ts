import type { ConfigMap } from "kubernetes-types/core/v1.js";
import type { APIResourceList } from "kubernetes-types/meta/v1.js";
import type { Kubernetes } from "../clients/kubernetes/client.ts";
import { INVENTORY_NAME } from "../contracts/identifiers.ts";
import { SYSTEM_PATH } from "../contracts/kubernetes.ts";
import { type ControlPlaneExpectations, getObjectId, type InventoryObject } from "../model/observed-cluster.ts";

export interface DeclaredObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name: string;
  readonly needsReplicas?: boolean;
}

export interface Declarations {
  readonly objects: readonly DeclaredObject[];
  /** The paths that each `Definitions` dynamic resource owns, by its name. */
  readonly definitions: Readonly<Record<string, readonly string[]>>;
  readonly nodeIds: readonly string[];
}

/** Only the API knows a kind's resource name, and whether it has a namespace. */
export async function writeInventory(
  kube: Kubernetes,
  { objects, definitions, nodeIds }: Declarations,
  { components, certificateSeconds }: ControlPlaneExpectations,
): Promise<void> {
  const groups = new Map<string, Promise<APIResourceList | undefined>>();

  async function resolveEntry({ apiVersion, kind, namespace, name, needsReplicas }: DeclaredObject) {
    const group = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
    const resourceList = await groups.getOrInsertComputed(group, () => kube.get<APIResourceList>(group));
    const resource = resourceList?.resources.find(
      (candidate) => candidate.kind === kind && !candidate.name.includes("/"),
    );
    if (!resource) return [];
    const path = `${group}${resource.namespaced ? `/namespaces/${namespace ?? "default"}` : ""}/${resource.name}/${name}`;
    return [{ id: getObjectId(kind, namespace, name), path, ...(needsReplicas && { needsReplicas }) }];
  }

  const entries: InventoryObject[] = [
    ...(await Promise.all(objects.map(resolveEntry))).flat(),
    ...Object.entries(definitions).flatMap(([step, paths]) =>
      paths.map((path) => ({ id: path, path, definitions: step })),
    ),
  ];
  await kube.apply<ConfigMap>(`${SYSTEM_PATH}/configmaps`, {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: INVENTORY_NAME },
    data: {
      objects: JSON.stringify(entries),
      slots: JSON.stringify(nodeIds),
      controlPlane: JSON.stringify({ components, certificateSeconds }),
    },
  });
}
