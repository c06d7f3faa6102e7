import type {
  AdditionalNetwork,
  CinderVolume,
  Flavor,
  NamedResource,
  ObservedBackup,
  ObservedCloud,
  Server,
} from "../model/observed-cloud.ts";
import type { ObservedCluster } from "../model/observed-cluster.ts";
import type { RevisionName } from "../model/revision.ts";
import type { Rotations } from "../model/rotation.ts";
import type { NodeSpec } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";
import type { Finding } from "./health/types.ts";

/**
 * - `keep`: the server is unchanged.
 * - `add`: the node spec is new.
 * - `repair`: its server is deleted or unusable, so a new one is created immediately.
 * - `roll`: its server works but is outdated, and is replaced in rolling-update order.
 * - `surge`: as `roll`, but the new server joins first. It is the only way to replace a sole etcd member.
 */
export type NodeAction = "keep" | "add" | "repair" | "roll" | "surge";

export interface NodePlan {
  readonly nodeSpec: NodeSpec;
  readonly action: NodeAction;
  readonly reason?: string;
  /** Whether the settings ask for the replacement. Otherwise it is a repair that the plan chose. */
  readonly isRequested?: boolean;
  /** The settings in which the current server is outdated. */
  readonly changedSettings?: readonly RevisionName[];
  /** Whether the current server has been a member, and runs no workload. */
  readonly isDown: boolean;
  /** Whether the cluster has lost its record or one of its PersistentVolumes, or its Node the stack's labels. */
  readonly needsRegistration: boolean;
  /** The current server. */
  readonly current?: Server | undefined;
  /** The node spec's other servers that still exist when this one starts: those that a surge replaces. */
  readonly predecessors: readonly Server[];
  /** Of the server, the host and the Node. */
  readonly name: string;
  readonly imageId: string;
  readonly flavorId: string;
  /** Absent if Nova no longer lists the flavor, or a preview does not know it. */
  readonly flavor: Flavor | undefined;
  /** Those of the user's. */
  readonly securityGroupIds: readonly string[];
  readonly additionalNetworks: readonly AdditionalNetwork[];
  /** Set where the stack chooses the address: for a control plane on the stack's own subnet. */
  readonly address?: string | undefined;
  readonly portTags: readonly string[];
  /** Of the current port. */
  readonly portId: string | undefined;
  /** The zone of its Cinder volumes, where Cinder has one of its server's name. */
  readonly volumeZone?: string | undefined;
  readonly nameSuffix: string;
  /** The stack's own server metadata. */
  readonly stackMetadata: Readonly<Record<string, string>>;
  /** The ids of the node specs that must be Ready before this server changes. If empty, it is in the first batch. */
  readonly after: readonly string[];
}

/** The ids are those of existing resources; the stack creates the rest. */
export interface NetworkPlacement {
  readonly externalNetwork: NamedResource | undefined;
  readonly network: { readonly id: string; readonly mtu: number } | undefined;
  readonly subnetId: string | undefined;
  readonly routerId: string | undefined;
  /** Whether another project owns the network. */
  readonly isInOtherProject: boolean;
}

export interface BastionPlan extends Pick<NodePlan, "current" | "imageId" | "flavorId" | "stackMetadata"> {}

export interface NetworkPlan {
  /** The generation of whatever this run restores. It also identifies the run. */
  readonly generation: string;
  /** Generation tags, by node spec id or VIP name. */
  readonly portTags: ReadonlyMap<string, readonly string[]>;
  readonly floatingIpTags: ReadonlyMap<string, readonly string[]>;
  /** The names of the desired rules that Neutron lacks. */
  readonly missingRules: ReadonlySet<string>;
  /** Floating IPs to put back on their ports, or with `null` to take off. */
  readonly associations: readonly { readonly floatingIpId: string; readonly portId: string | null }[];
  /** The soft-deleted servers that still hold a port. */
  readonly softDeletedIds: readonly string[];
  /** Of the current API port. */
  readonly apiPortId: string | undefined;
  /** Whether this run creates a port, floating IP or rule through which the API is reached. */
  readonly restoresApiAccess: boolean;
}

export interface Plan {
  readonly isInitialized: boolean;
  readonly restoring: boolean;
  readonly placement: NetworkPlacement;
  readonly rotations: Rotations;
  readonly network: NetworkPlan;
  readonly cluster: ObservedCluster;
  /** Whether the API is unreachable until the network is repaired. The nodes are then planned again. */
  readonly isProvisional: boolean;
  readonly bastion: BastionPlan | undefined;
  /** By node spec id. */
  readonly nodes: ReadonlyMap<string, NodePlan>;
  /** Servers whose node spec was removed. */
  readonly removed: readonly Server[];
  readonly removedVolumes: readonly CinderVolume[];
  /** The Cinder volumes that hold a claim's data, and may not be replaced. */
  readonly boundVolumes: readonly CinderVolume[];
  /** The Cinder volumes that may be replaced if their creation failed. */
  readonly failedVolumes: readonly CinderVolume[];
  /** The servers and Cinder volumes whose data `discardLocalData` allows to be deleted. */
  readonly discardedIds: readonly string[];
  /** Servers that the cluster has a record of, and Nova has not. */
  readonly lostServers: readonly NamedResource[];
  /** Informational messages that need no action. */
  readonly notes: readonly string[];
  readonly findings: readonly Finding[];
}

export const createsServer = ({ action }: Pick<NodePlan, "action">): boolean => action !== "keep";
export const isRolled = ({ action }: Pick<NodePlan, "action">): boolean => action === "roll" || action === "surge";
export const changesNodes = ({ nodes, removed }: Pick<Plan, "nodes" | "removed">): boolean =>
  removed.length > 0 || nodes.values().some(createsServer);

export interface PlanInput {
  readonly spec: Spec;
  readonly clusterId: string;
  /** The HMAC key of the revisions. */
  readonly secret: string;
  readonly cloud: ObservedCloud;
  readonly cluster: ObservedCluster;
  /** For a restore. */
  readonly backup?: ObservedBackup | undefined;
  /** The certificates of the CAs in use, the active one first. */
  readonly caCertificate?: string | undefined;
  /** Generates a new server's name suffix: 8 lowercase letters or digits. */
  readonly generateSuffix: () => string;
  /** The provisional plan of this run, once its network has been applied. */
  readonly provisional?: Plan | undefined;
}
