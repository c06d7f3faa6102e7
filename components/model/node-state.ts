import { INITIALIZED_TAG, METADATA_KEYS } from "../contracts/identifiers.ts";
import { CONTROL_PLANE } from "../spec/nodes.ts";
import type { ObservedCloud, Server } from "./observed-cloud.ts";
import type { ObservedCluster, ObservedNode } from "./observed-cluster.ts";

/** Whether the server's join has succeeded at some time. */
export const isReady = (server: Server | undefined): boolean => server?.metadata[METADATA_KEYS.state] === "ready";

/** Nova's statuses in which a server certainly runs no kubelet. A server in ERROR may still run one. */
export const isStopped = (status: string): boolean =>
  /^(SHUTOFF|PAUSED|SUSPENDED|SHELVED|SHELVED_OFFLOADED|RESCUE|DELETED|SOFT_DELETED)$/.test(status);

export const findNode = (cluster: ObservedCluster, name: string): ObservedNode | undefined =>
  cluster.reachable ? cluster.nodes.get(name) : undefined;

/** With no pod network from the stack, a working kubelet reports `False` until the user installs one. */
export const isNodeUp = (node: ObservedNode | undefined, hasPodNetwork: boolean): boolean =>
  node?.ready === "True" || (node?.ready === "False" && !hasPodNetwork);

/** Whether a server runs no workload. If the API is unreachable, only Nova can tell. */
export const isServerDown = (
  { name, status }: Pick<Server, "name" | "status">,
  cluster: ObservedCluster,
  hasPodNetwork: boolean,
): boolean => isStopped(status) || (cluster.reachable && !isNodeUp(cluster.nodes.get(name), hasPodNetwork));

export const isControlPlane = (server: Server): boolean =>
  new RegExp(`^${CONTROL_PLANE}-\\d+$`).test(server.metadata[METADATA_KEYS.nodeId] ?? "");

export const isClusterInitialized = ({ ports, servers }: ObservedCloud): boolean =>
  ports.some(({ tags }) => tags.includes(INITIALIZED_TAG)) || servers.some(isReady);
