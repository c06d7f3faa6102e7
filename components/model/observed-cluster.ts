/** The observed state of the cluster, as plain values. `discovery/cluster.ts` populates it. */

import type { EtcdMember } from "../clients/kubernetes/etcd.ts";
import type { ObservedPod } from "../clients/kubernetes/pods.ts";

export interface ObservedNode {
  readonly name: string;
  /** From the stack's label, which a Node that has registered again lacks. */
  readonly serverId: string | undefined;
  /** The status of its Ready condition. `Unknown` means that the kubelet has stopped reporting. */
  readonly ready: "True" | "False" | "Unknown";
  readonly message: string;
  readonly isCordoned: boolean;
  /** Whether a drain of the stack cordoned it. */
  readonly isDraining: boolean;
  /** Whether the stack has told this control plane to stop its API server. */
  readonly isLeaving: boolean;
}

export interface ObservedWorkload {
  readonly kind: "Deployment" | "DaemonSet";
  readonly namespace: string;
  readonly name: string;
  readonly addon: string;
  readonly usesHostNetwork: boolean;
  /** Whether its controller has seen its latest spec. */
  readonly isObserved: boolean;
  readonly desiredCount: number;
  readonly currentCount: number;
  readonly updatedCount: number;
  readonly availableCount: number;
  /** Those that are not terminating. They are listed only while a rollout is incomplete. */
  readonly pods: readonly ObservedPod[];
}

export interface InventoryObject {
  /** From `getObjectId`, or the path of an object that a CRD dynamic resource owns. */
  readonly id: string;
  /** Its path in the API. */
  readonly path: string;
  /** The name of the CRD dynamic resource that owns it. */
  readonly definitions?: string;
  /** Set for a Deployment that is declared with at least one replica. */
  readonly needsReplicas?: boolean;
}

export interface ControlPlaneExpectations {
  /** The static pods of each control plane. */
  readonly components: readonly string[];
  /** The lifetime of the nodes' certificates. */
  readonly certificateSeconds: number;
}

/** What the last `up` declared. It is stored in the cluster, where a reader with no program finds it. */
export interface Inventory {
  readonly objects: readonly InventoryObject[];
  /** Node spec ids, in the order of the `nodes` output. */
  readonly nodeIds: readonly string[];
  /** Absent in an inventory from before it was recorded. */
  readonly controlPlane?: ControlPlaneExpectations | undefined;
}

export interface ObservedObject extends InventoryObject {
  readonly state: "present" | "missing" | "scaled-to-zero";
  /** The value of its generation annotation. */
  readonly generation?: string | undefined;
}

export interface ReachableCluster {
  readonly reachable: true;
  /** The node name of each record, by server id. */
  readonly records: ReadonlyMap<string, string>;
  /** By name. */
  readonly nodes: ReadonlyMap<string, ObservedNode>;
  /** The claims that hold local volumes, by the id of the server or the Cinder volume. */
  readonly claims: ReadonlyMap<string, readonly string[]>;
  /** How many PersistentVolumes there are, by the same ids. */
  readonly volumeCounts: ReadonlyMap<string, number>;
  /** By name. */
  readonly staticPods: ReadonlyMap<string, ObservedPod>;
  /** The version in the image tag of each etcd pod, by node name. */
  readonly etcdVersions: ReadonlyMap<string, string>;
  readonly etcd: { readonly members: readonly EtcdMember[] } | { readonly error: string };
  readonly inventory?: Inventory | undefined;
  /** The inventory's objects, by id. */
  readonly objects: ReadonlyMap<string, ObservedObject>;
  readonly workloads: readonly ObservedWorkload[];
  /** When the CA's and the API server's certificates expire, in milliseconds since the epoch. */
  readonly expiry: { readonly ca?: number | undefined; readonly apiServer?: number | undefined };
  readonly backupFailure?: string | undefined;
  readonly lastBackupAt?: string | undefined;
  /** The source address of this machine's connection, before any NAT or proxy. */
  readonly clientAddress?: string | undefined;
}

export type ObservedCluster = ReachableCluster | { readonly reachable: false; readonly reason: string };

export const getObjectId = (kind: string, namespace: string | undefined, name: string): string =>
  `${kind} ${namespace ? `${namespace}/` : ""}${name}`;

export const isRolledOut = (workload: Omit<ObservedWorkload, "pods">): boolean =>
  workload.isObserved &&
  [workload.currentCount, workload.updatedCount, workload.availableCount].every(
    (count) => count === workload.desiredCount,
  );
