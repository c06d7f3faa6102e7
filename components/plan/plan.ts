import { METADATA_KEYS } from "../contracts/identifiers.ts";
import { isClusterInitialized, isControlPlane, isReady } from "../model/node-state.ts";
import type { ObservedCloud, Server } from "../model/observed-cloud.ts";
import type { ObservedCluster } from "../model/observed-cluster.ts";
import { isRestoring } from "../model/restore.ts";
import { getRotations } from "../model/rotation.ts";
import { SettingsError, type ValidationError } from "../spec/errors.ts";
import { getPoolSettingsKey } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";
import { validateExistingFloatingIps } from "./attachments.ts";
import { planBastion } from "./bastion.ts";
import { assessHealth, getExpectations } from "./health/index.ts";
import type { ExpectedServer, Finding } from "./health/types.ts";
import { checkLocalData, listDiscardedIds } from "./local-data.ts";
import { filterByNameOrId } from "./names.ts";
import { checkNetwork, planNetwork } from "./network-drift.ts";
import { planNetworkPlacement, validateOctavia } from "./network-placement.ts";
import { planNodes } from "./nodes.ts";
import { orderNodes } from "./order.ts";
import { validateQuotas } from "./quotas.ts";
import { validateRestore } from "./restore.ts";
import { listOutdatedSoftwareNotes } from "./software.ts";
import { changesNodes, createsServer, type NodePlan, type Plan, type PlanInput } from "./types.ts";
import * as validation from "./validation.ts";
import { listFailedVolumes, listVolumesToDelete, validateCinderVolumes } from "./volumes.ts";

function listNewerImageNotes(nodes: readonly NodePlan[], cloud: ObservedCloud): string[] {
  const notes = nodes.flatMap(({ nodeSpec, action, imageId }) => {
    const newer = filterByNameOrId(cloud.images, nodeSpec.image).find(({ id }) => id !== imageId);
    if (action !== "keep" || !newer) return [];
    return `${getPoolSettingsKey(nodeSpec)}: the name ${nodeSpec.image} now has another image. To roll onto it, set image to ${newer.id}.`;
  });
  return [...new Set(notes)];
}

/** A port that names a server which Nova did not list: the listing is incomplete, or the metadata was edited. */
function* validateServerListing({ ports, servers, bastion }: ObservedCloud): Iterable<ValidationError> {
  const listed = new Set([bastion?.id, ...servers.map(({ id }) => id)]);
  for (const { name, serverId } of ports.filter((port) => port.serverId && !listed.has(port.serverId))) {
    const hint =
      "Nova does not list it as this cluster's. If it is being deleted, try again shortly; else check it with `openstack server show`.";
    yield { key: `The server on port ${name}`, value: serverId, hint };
  }
}

function* validateAgainstCluster(
  { spec, cloud, cluster, backup, caCertificate, clusterId }: PlanInput,
  plan: Plan,
): Iterable<ValidationError> {
  if (backup) yield* validateRestore(spec, cloud, cluster, backup, { caCertificate, clusterId });
  yield* validation.validateCustomCa(spec, caCertificate, plan.rotations.ca);
  yield* validateCinderVolumes(spec, cloud, cluster, plan);
  if (!plan.isInitialized) return;
  yield* validation.validateVersionSkew(spec, cloud, cluster);
  yield* validation.checkEtcdUpgrade(spec, cloud, cluster);
  yield* validation.checkApiPort(spec, plan);
  if (plan.isProvisional) return;
  if (cluster.reachable || plan.restoring) {
    yield* validation.listServersToDelete(plan).flatMap((server) => checkLocalData(spec, server, cluster) ?? []);
    yield* validation.checkAvailability(spec, plan);
  } else if (changesNodes(plan)) {
    yield* validation.reportUnreachableApi(plan, cloud, cluster.reason);
  }
}

/** A server that is still joining is left out: its wait condition reports on it. */
function listFindings({ spec, cloud, cluster }: PlanInput, nodes: readonly NodePlan[]): Finding[] {
  const kept = new Set(nodes.map((node) => !createsServer(node) && node.current));
  const existing = cloud.servers
    .filter((server) => isReady(server) || (cluster.reachable && cluster.nodes.has(server.name)))
    .map((server) => ({ ...server, isControlPlane: isControlPlane(server), isReplaced: !kept.has(server) }));
  const deleted = nodes
    .filter(({ current, action }) => !current && action !== "add")
    .map(({ nodeSpec: { id, isControlPlane } }) => ({ name: id, isControlPlane, status: "DELETED", isReplaced: true }));
  const servers: ExpectedServer[] = [...existing, ...deleted];
  const health = assessHealth({ ...getExpectations(spec, servers), cluster, now: Date.now() });
  return [...checkNetwork(spec, cloud, cluster), ...health];
}

/** In the order of the `nodes` output: a new node spec goes last, so that no other changes its index. */
function sortByInventory(nodes: readonly NodePlan[], cluster: ObservedCluster): NodePlan[] {
  const indexes = new Map(cluster.reachable ? cluster.inventory?.nodeIds.map((id, index) => [id, index]) : []);
  const getIndex = ({ nodeSpec }: NodePlan): number => indexes.get(nodeSpec.id) ?? indexes.size;
  return nodes.toSorted((a, b) => getIndex(a) - getIndex(b));
}

function listUnmatchedNotes({ replaceNodes }: Spec, { servers, bastion }: ObservedCloud): string[] {
  const known = new Set([bastion?.id, ...servers.flatMap(({ id, name }) => [id, name])]);
  const unmatched = replaceNodes.filter((entry) => !known.has(entry));
  return unmatched.length > 0
    ? [`replaceNodes: no node is named ${unmatched.join(" or ")}, so that does nothing.`]
    : [];
}

function throwIfInvalid(errors: readonly ValidationError[]): void {
  const distinct = new Map(errors.map((error) => [JSON.stringify(error), error]));
  if (distinct.size > 0) throw new SettingsError([...distinct.values()]);
}

/** Decides what this run does to each node, or throws a SettingsError with every reason why it must not. */
export function makePlan(input: PlanInput): Plan {
  const { spec, cloud, cluster, provisional } = input;
  // With either of these, node specs cannot even be matched with their servers.
  throwIfInvalid([...validation.validateImmutableSettings(spec, cloud), ...validateServerListing(cloud)]);

  const errors: ValidationError[] = [
    ...validation.validateCloudApiOverlap(spec, cloud),
    ...validateOctavia(spec, cloud),
  ];
  const placement = planNetworkPlacement(spec, cloud, errors);
  const [isInitialized, restoring] = [isClusterInitialized(cloud), isRestoring(spec, cloud)];
  const isLive = isInitialized && !restoring;
  const network = provisional?.network ?? planNetwork(spec, cloud, input.generateSuffix());
  errors.push(...validateExistingFloatingIps(spec, cloud, placement));
  const rotations = getRotations(spec, cloud);
  const context = { isInitialized, restoring, placement, network, rotations };
  const isOutdated = (server: Server): boolean => server.metadata[METADATA_KEYS.kubernetes] !== spec.kubernetesVersion;
  const isUpgrading = isInitialized && cloud.servers.filter(isControlPlane).some(isOutdated);
  // A minion that joined an outdated control plane would get certificates and tokens from the old keys.
  const defersMinions = isUpgrading || rotations.ca.phase !== undefined;
  const nodes = orderNodes(spec, planNodes(input, context, errors), defersMinions, cluster);
  const nodesById = new Map(sortByInventory(nodes, cluster).map((node) => [node.nodeSpec.id, node]));
  const removed = cloud.servers.filter(
    (server) => nodesById.get(server.metadata[METADATA_KEYS.nodeId] ?? "")?.current !== server,
  );
  const serverIds = new Set(cloud.servers.map(({ id }) => id));
  const records = cluster.reachable ? [...cluster.records].map(([id, name]) => ({ id, name })) : [];
  const discardedIds = listDiscardedIds(spec, cloud);
  const isBound = (id: string): boolean => cluster.reachable && cluster.claims.has(id) && !discardedIds.includes(id);
  const plan: Plan = {
    ...context,
    cluster,
    isProvisional: isLive && !cluster.reachable && network.restoresApiAccess && !provisional,
    bastion: planBastion(spec, cloud, input, errors),
    nodes: nodesById,
    removed,
    removedVolumes: listVolumesToDelete(spec, cloud),
    boundVolumes: cloud.volumes.filter(({ id }) => isBound(id)),
    failedVolumes: listFailedVolumes(cloud, cluster, isInitialized),
    discardedIds,
    lostServers: records.filter(({ id }) => !serverIds.has(id)),
    notes: [
      ...listNewerImageNotes(nodes, cloud),
      ...listOutdatedSoftwareNotes(spec, nodes, cluster),
      ...listUnmatchedNotes(spec, cloud),
    ],
    findings: isLive ? listFindings(input, nodes) : [],
  };

  throwIfInvalid([...errors, ...validateQuotas(spec, plan, cloud), ...validateAgainstCluster(input, plan)]);
  return plan;
}
