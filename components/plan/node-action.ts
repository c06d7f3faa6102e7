import { METADATA_KEYS, readMetadataValue } from "../contracts/identifiers.ts";
import { findNode, isReady, isServerDown, isStopped } from "../model/node-state.ts";
import type { ObservedCloud, Port, Server } from "../model/observed-cloud.ts";
import type { ObservedCluster } from "../model/observed-cluster.ts";
import { listChangedSettings, parseRevision, type RevisionName } from "../model/revision.ts";
import type { NodeSpec } from "../spec/node-specs.ts";
import { hasPodNetwork, type Spec } from "../spec/schema.ts";
import { checkLocalData, isNamedIn } from "./local-data.ts";
import { filterByNameOrId } from "./names.ts";
import type { NodePlan } from "./types.ts";

export type NodeDecision = Pick<NodePlan, "action" | "reason" | "isRequested" | "changedSettings">;

export interface NodeResources {
  /** The newest of each; an unfinished surge leaves two. */
  readonly server: Server | undefined;
  readonly port: Port | undefined;
}

export interface DecisionInput {
  readonly spec: Spec;
  readonly cloud: ObservedCloud;
  readonly cluster: ObservedCluster;
}

function listOutdatedSettings(
  nodeSpec: NodeSpec,
  server: Server,
  revision: string,
  cloud: ObservedCloud,
): RevisionName[] {
  // Another way to name what the server already has is no change.
  const isEquivalent = {
    image:
      nodeSpec.image === server.imageId ||
      filterByNameOrId(cloud.images, nodeSpec.image).some(({ id }) => id === server.imageId),
    flavor: filterByNameOrId(cloud.flavors, nodeSpec.flavor).some(({ id }) => id === server.flavorId),
    // A new floating IP always has a generation tag. With none, someone has only edited the tags.
    apiAddress: !parseRevision(revision).has("apiAddress"),
  } as Record<string, boolean>;
  return listChangedSettings(readMetadataValue(server, METADATA_KEYS.revision), revision).filter(
    (name) => !isEquivalent[name],
  );
}

/** For a server whose join has never succeeded. */
function findBootFailure(server: Server, cluster: ObservedCluster): string | undefined {
  if (server.failedStep) return `its boot failed at ${server.failedStep}`;
  if (server.metadata[METADATA_KEYS.state] === "failed") return "it did not join";
  if (isStopped(server.status)) return `its server is ${server.status}, and has not joined`;
  return server.hasBooted && cluster.reachable && !cluster.nodes.has(server.name) ? "it has no Node" : undefined;
}

/** For a server that has been a member. A control plane may still have a vote, so it is rolled. */
function findMembershipFault(
  nodeSpec: NodeSpec,
  { id, name }: Server,
  cluster: ObservedCluster,
): NodeDecision | undefined {
  if (!cluster.reachable) return undefined;
  const node = cluster.nodes.get(name);
  if (!node && !cluster.records.has(id)) return { action: "repair", reason: "it has left the cluster" };
  if (!node) return { action: nodeSpec.isControlPlane ? "roll" : "repair", reason: "its Node was deleted" };
  if (node.isLeaving) return { action: "roll", reason: "its removal was interrupted" };
  const members = nodeSpec.isControlPlane && "members" in cluster.etcd ? cluster.etcd.members : undefined;
  if (members?.every((member) => member.name !== name)) return { action: "roll", reason: "it has left etcd" };
  return undefined;
}

function findFault(
  nodeSpec: NodeSpec,
  server: Server,
  port: Port | undefined,
  observed: DecisionInput,
): NodeDecision | undefined {
  const { spec, cluster } = observed;
  if (server.status === "ERROR") {
    // After a failed live migration, for one, the server still runs its pods.
    const isServing = findNode(cluster, server.name) && !isServerDown(server, cluster, hasPodNetwork(spec));
    return { action: isServing ? "roll" : "repair", reason: "its server is in ERROR" };
  }
  const bootFailure = isReady(server) ? undefined : findBootFailure(server, cluster);
  if (bootFailure) return { action: "repair", reason: bootFailure };
  const fault = isReady(server) ? findMembershipFault(nodeSpec, server, cluster) : undefined;
  if (fault || port?.serverId === server.id || server.status === "BUILD") return fault;
  return { action: "roll", reason: port ? "its port changed" : "its port was deleted" };
}

/** A control plane joins and leaves etcd through another one's pod, which exists only with a Node. */
function isSafeToRepair(nodeSpec: NodeSpec, server: Server, { spec, cluster }: DecisionInput): boolean {
  if (!isReady(server)) return true;
  const hasEtcdPod = !cluster.reachable || cluster.staticPods.keys().some((name) => name.startsWith("etcd-"));
  return (!nodeSpec.isControlPlane || hasEtcdPod) && !checkLocalData(spec, server, cluster);
}

/** The action for one node spec in isolation. A fault that is not safe to repair is left to the health findings. */
export function decideNodeAction(
  nodeSpec: NodeSpec,
  { server, port }: NodeResources,
  revision: string,
  observed: DecisionInput,
): NodeDecision {
  if (!server) return port ? { action: "repair", reason: "it has no server" } : { action: "add" };
  const changed = listOutdatedSettings(nodeSpec, server, revision, observed.cloud);
  const request =
    (changed.length > 0 && `${changed.join(", ")} changed`) ||
    (isNamedIn(observed.spec.replaceNodes, server) && "replaceNodes names it");
  const fault = findFault(nodeSpec, server, port, observed);
  if (request)
    return { ...(fault ?? { action: "roll", reason: request }), isRequested: true, changedSettings: changed };
  return fault && isSafeToRepair(nodeSpec, server, observed) ? fault : { action: "keep" };
}
