import type { LimitFunction } from "p-limit";
import type { KubeAccess } from "../clients/kubernetes/client.ts";
import type { CloudAccess } from "../clients/openstack/client.ts";
import { ClusterSession } from "../operations/session.ts";

/**
 * What the program passes to one cluster's delete handlers, which otherwise have only the values of an earlier run.
 * There is none in a `destroy`, a `refresh`, or a run that `--target` limits.
 */
export interface ProgramContext {
  readonly cloud: CloudAccess;
  /** Absent while there is no cluster to remove a node from. */
  readonly access?: KubeAccess;
  /** Whether this run restores the cluster, which then has no API through which to decommission a node. */
  restoring: boolean;
  /** The servers and Cinder volumes whose data may be lost. */
  readonly discardedIds: readonly string[];
  /** The CIDRs that may reach the API once this run has ended. */
  readonly apiSources: readonly string[];
  readonly timeoutSeconds: number;
  /** The row on which a deletion's progress shows. */
  readonly urn: string;
}

class ProviderSession extends ClusterSession {
  program: ProgramContext | undefined;
  /** By pool. The engine runs all deletions of a scale-down concurrently. */
  readonly removalQueues = new Map<string, LimitFunction>();
  isCleanupScheduled = false;
}

/** Each cluster has a provider process of its own, which sees a second id only if the Pki resource is replaced. */
const sessions = new Map<string, ProviderSession>();

export const getSession = (clusterId: string): ProviderSession =>
  sessions.getOrInsertComputed(clusterId, () => new ProviderSession());

export const isProgramRunning = (): boolean => sessions.values().some(({ program }) => program !== undefined);

/** The stored API endpoint is stale once its floating IP has been replaced. */
export const getCurrentAccess = ({ clusterId, access }: { clusterId: string; access: KubeAccess }): KubeAccess =>
  getSession(clusterId).program?.access ?? access;
