/** Matches each node spec with its server and port, and decides its action. */

import { GENERATION_TAG_PREFIX, METADATA_KEYS, splitMetadataValue } from "../contracts/identifiers.ts";
import { findNode, isReady, isServerDown } from "../model/node-state.ts";
import type { Server } from "../model/observed-cloud.ts";
import { computeNodeRevision, getImmutableSettings } from "../model/revision.ts";
import { selectNodeGenerations } from "../model/rotation.ts";
import { API_VIP_NAME, getPortName } from "../model/vips.ts";
import { getAddressLayout } from "../spec/addresses.ts";
import type { ValidationError } from "../spec/errors.ts";
import { filterLocalVolumes, getPoolSettingsKey, listNodeSpecs, type NodeSpec } from "../spec/node-specs.ts";
import { hasPodNetwork, type Spec } from "../spec/schema.ts";
import { getSoftwareVersions } from "../spec/software.ts";
import { resolveNodeAttachments } from "./attachments.ts";
import { resolveImageAndFlavor } from "./names.ts";
import { getGenerationTags } from "./network-drift.ts";
import { getPlacementSettings } from "./network-placement.ts";
import { decideNodeAction, type NodeDecision, type NodeResources } from "./node-action.ts";
import { countAllowedDisruptions } from "./order.ts";
import type { PlanInput } from "./types.ts";
import { createsServer, type NodePlan, type Plan } from "./types.ts";

const groupNewestFirst = <T extends { created: string }>(items: readonly T[], key: (item: T) => string | undefined) =>
  Map.groupBy(
    items.toSorted((a, b) => b.created.localeCompare(a.created)),
    key,
  );

type PlanContext = Pick<Plan, "isInitialized" | "restoring" | "placement" | "network" | "rotations">;

/** Adjusts a node spec's decision to the state of the cluster. */
function adjustDecision(
  initialDecision: NodeDecision,
  nodeSpec: NodeSpec,
  servers: readonly Server[],
  spec: Spec,
  context: PlanContext,
): NodeDecision {
  // These servers run no cluster, so they need no rolling update.
  if (!context.isInitialized || (nodeSpec.isControlPlane && context.restoring)) {
    return initialDecision.action === "roll" ? { ...initialDecision, action: "repair" } : initialDecision;
  }
  const isSoleMember = nodeSpec.isControlPlane && spec.controlPlane.count === 1 && initialDecision.action === "roll";
  return isSoleMember || (servers.length > 1 && initialDecision.action !== "keep")
    ? { ...initialDecision, action: "surge" }
    : initialDecision;
}

function isDown({ server, port }: NodeResources, { spec, cluster }: PlanInput): boolean {
  if (!server || !isReady(server)) return false;
  const isLeaving = findNode(cluster, server.name)?.isLeaving ?? false;
  return !port || isLeaving || isServerDown(server, cluster, hasPodNetwork(spec));
}

function needsRegistration(nodeSpec: NodeSpec, server: Server, { cluster }: PlanInput): boolean {
  const node = findNode(cluster, server.name);
  if (!cluster.reachable || !node || !isReady(server)) return false;
  const lacksVolume =
    (cluster.volumeCounts.get(server.id) ?? 0) < Object.keys(filterLocalVolumes(nodeSpec, false)).length;
  return !node.serverId || !cluster.records.has(server.id) || lacksVolume;
}

export function planNodes(
  input: PlanInput,
  context: PlanContext,
  errors: ValidationError[],
): Omit<NodePlan, "after">[] {
  const { spec, cloud } = input;
  const { placement, network, rotations } = context;
  const servers = groupNewestFirst(cloud.servers, ({ metadata }) => metadata[METADATA_KEYS.nodeId]);
  const ports = groupNewestFirst(cloud.ports, ({ name }) => name);
  const usedAddresses = new Set(cloud.ports.map(({ address }) => address));
  const freeAddresses = getAddressLayout(spec)?.controlPlanes.filter((address) => !usedAddresses.has(address));
  const placementSettings = getPlacementSettings(spec, placement);
  const shared = {
    [METADATA_KEYS.cluster]: input.clusterId,
    [METADATA_KEYS.immutableSettings]: JSON.stringify(getImmutableSettings(spec)),
    ...(Object.keys(placementSettings).length > 0 &&
      splitMetadataValue(METADATA_KEYS.placement, JSON.stringify(placementSettings))),
  };
  const generations = { ca: rotations.ca.generations, encryptionKey: rotations.encryptionKey.generations };

  /** In a surge the old server keeps its port until the new one has replaced it. */
  function planPort(nodeSpec: NodeSpec, { action }: NodeDecision, { port }: NodeResources) {
    const keepsPort = port && !(action === "surge" && port.serverId);
    const portTags = port ? getGenerationTags(port) : (network.portTags.get(nodeSpec.id) ?? []);
    if (!nodeSpec.isControlPlane) return { portTags };
    if (!freeAddresses)
      return { portTags: port && !keepsPort ? [GENERATION_TAG_PREFIX + network.generation] : portTags };
    const hint = "Every control-plane address is taken. Change the count and the other settings in separate runs.";
    if (!keepsPort && freeAddresses.length === 0)
      errors.push({ key: "controlPlane.count", value: spec.controlPlane.count, hint });
    return { address: keepsPort ? port.address : freeAddresses.shift(), portTags };
  }

  const decisions = listNodeSpecs(spec).map((nodeSpec) => {
    const own = servers.get(nodeSpec.id) ?? [];
    const occupancy = { server: own[0], port: ports.get(getPortName(spec, nodeSpec.id))?.[0] };
    const keys = selectNodeGenerations(generations, nodeSpec.isControlPlane);
    const revision = computeNodeRevision(spec, nodeSpec, input.secret, network.floatingIpTags.get(API_VIP_NAME), keys);
    const decision = adjustDecision(
      decideNodeAction(nodeSpec, occupancy, revision, input),
      nodeSpec,
      own,
      spec,
      context,
    );
    return {
      nodeSpec,
      own,
      occupancy,
      revision,
      keys,
      decision,
      action: decision.action,
      isDown: isDown(occupancy, input),
    };
  });
  const pools = Map.groupBy(decisions, ({ nodeSpec }) => nodeSpec.pool);
  const allowedDisruptions = new Map(
    pools.entries().map(([pool, members]) => [pool, countAllowedDisruptions(spec, members)]),
  );

  return decisions.map(({ nodeSpec, own, occupancy, revision, keys, ...entry }) => {
    // An unrequested roll is postponed while the pool's `maxUnavailable` is exhausted.
    const isOptional = entry.action === "roll" && !entry.isDown && !entry.decision.isRequested;
    const isPostponed = isOptional && isReady(occupancy.server) && (allowedDisruptions.get(nodeSpec.pool) ?? 0) < 1;
    const finalDecision: NodeDecision = isPostponed ? { action: "keep" } : entry.decision;
    const kept = createsServer(finalDecision) ? undefined : occupancy.server;
    const { imageId, flavorId } =
      kept ?? resolveImageAndFlavor(spec, getPoolSettingsKey(nodeSpec), nodeSpec, cloud, errors);
    const nameSuffix = kept?.metadata[METADATA_KEYS.nameSuffix] ?? input.generateSuffix();
    const software = kept ? kept.metadata[METADATA_KEYS.software] : JSON.stringify(getSoftwareVersions(spec));
    return {
      nodeSpec,
      ...finalDecision,
      isDown: entry.isDown,
      needsRegistration: kept !== undefined && needsRegistration(nodeSpec, kept, input),
      current: occupancy.server,
      predecessors: finalDecision.action === "surge" ? own : own.slice(1),
      name: kept?.name ?? `${spec.name}-node-${nameSuffix}`,
      imageId,
      flavorId,
      flavor: cloud.flavors.find(({ id }) => id === flavorId),
      ...resolveNodeAttachments(spec, nodeSpec, cloud, errors),
      ...planPort(nodeSpec, finalDecision, occupancy),
      portId: occupancy.port?.id,
      volumeZone: cloud.cinder?.zones.find((zone) => zone === nodeSpec.zone),
      nameSuffix,
      stackMetadata: {
        ...shared,
        [METADATA_KEYS.kubernetes]: nodeSpec.kubernetesVersion,
        ...(Object.keys(keys).length > 0 && { [METADATA_KEYS.keys]: JSON.stringify(keys) }),
        [METADATA_KEYS.nodeId]: nodeSpec.id,
        [METADATA_KEYS.nameSuffix]: nameSuffix,
        ...splitMetadataValue(METADATA_KEYS.revision, revision),
        ...(software && { [METADATA_KEYS.software]: software }),
        ...(nodeSpec.rootVolume && { [METADATA_KEYS.image]: imageId }),
      },
    };
  });
}
