import { METADATA_KEYS } from "../contracts/identifiers.ts";
import { listSecurityGroupRules, listSecurityGroups } from "../model/firewall.ts";
import type { ObservedCloud, QuotaName } from "../model/observed-cloud.ts";
import { getPortName } from "../model/vips.ts";
import type { ValidationError } from "../spec/errors.ts";
import { filterLocalVolumes } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";
import { listOwners } from "./network-drift.ts";
import { createsServer, type NodePlan, type Plan } from "./types.ts";
import { getVolumeKey, indexVolumesByKey } from "./volumes.ts";

/** Neutron gives each new group an egress rule for IPv4 and one for IPv6. */
const DEFAULT_RULE_COUNT = 2;
/** The router's port and a DHCP agent's. */
const NETWORK_PORT_COUNT = 2;

const sumValues = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0);

/** Whether the old server is deleted before the new one is created. */
const isDeletedFirst = ({ current, action }: Pick<NodePlan, "current" | "action">): boolean =>
  current !== undefined && action !== "surge";

function countComputeAdditions({ nodes, bastion }: Plan, cloud: ObservedCloud): Partial<Record<QuotaName, number>> {
  const newServers = [
    ...[...nodes.values()].filter(createsServer),
    ...(bastion ? [{ ...bastion, action: "repair" as const }] : []),
  ];
  const getIncrease = (size: "cores" | "ramMiB") => (node: (typeof newServers)[number]) => {
    const getFlavorSize = (id: string | undefined): number | undefined =>
      cloud.flavors.find((flavor) => flavor.id === id)?.[size];
    const desired = getFlavorSize(node.flavorId) ?? 0;
    return Math.max(0, desired - (isDeletedFirst(node) ? (getFlavorSize(node.current?.flavorId) ?? desired) : 0));
  };
  return {
    servers: newServers.filter((node) => !isDeletedFirst(node)).length,
    cores: sumValues(newServers.map(getIncrease("cores"))),
    "MiB of memory": sumValues(newServers.map(getIncrease("ramMiB"))),
  };
}

function countVolumeAdditions(
  spec: Spec,
  { nodes, bastion }: Plan,
  cloud: ObservedCloud,
): Partial<Record<QuotaName, number>> {
  const existingVolumes = indexVolumesByKey(cloud);
  const changes = [...nodes.values()].flatMap((node) => {
    const { id, rootVolume, etcdVolume } = node.nodeSpec;
    const isRootVolumeFreed = isDeletedFirst(node) && node.current?.metadata[METADATA_KEYS.image] !== undefined;
    const isEtcdVolumeFreed = isDeletedFirst(node) && !node.changedSettings?.includes("controlPlane");
    const localVolumes = Object.values(filterLocalVolumes(node.nodeSpec, true)).map(({ path, sizeGiB }) => ({
      before: existingVolumes.get(getVolumeKey(id, path))?.sizeGiB ?? 0,
      sizeGiB,
    }));
    return [
      ...localVolumes,
      ...(rootVolume && createsServer(node) && !isRootVolumeFreed ? [{ before: 0, ...rootVolume }] : []),
      ...(etcdVolume && createsServer(node) && !isEtcdVolumeFreed ? [{ before: 0, ...etcdVolume }] : []),
    ];
  });
  // A server that boots from a volume has no image. Its volume is kept, or deleted before the next is created.
  const hasBastionVolume = bastion?.current !== undefined && !bastion.current.imageId;
  if (bastion && spec.bastion.rootVolume && !hasBastionVolume) changes.push({ before: 0, ...spec.bastion.rootVolume });
  return {
    volumes: changes.filter(({ before }) => before === 0).length,
    "GiB of volumes": sumValues(changes.map(({ before, sizeGiB }) => Math.max(0, sizeGiB - before))),
  };
}

/** The limit on members is for each group, so that figure is the largest group that grows. */
function countServerGroupAdditions({ nodes }: Plan, cloud: ObservedCloud): Partial<Record<QuotaName, number>> {
  const grouped = [...nodes.values()].filter(({ nodeSpec }) => nodeSpec.serverGroup !== "none");
  const pools = [...Map.groupBy(grouped, ({ nodeSpec }) => nodeSpec.pool).values()];
  const changesGroup = ({ changedSettings = [] }: NodePlan): boolean => changedSettings.includes("serverGroup");
  const isNew = (pool: readonly NodePlan[]): boolean =>
    pool.every((node) => changesGroup(node) || node.action === "add") &&
    !(cloud.ports.length > 0 && cloud.servers.length === 0);
  const growing = pools.filter((pool) =>
    pool.some((node) => createsServer(node) && (!isDeletedFirst(node) || changesGroup(node))),
  );
  const countPeakMembers = (pool: readonly NodePlan[]): number =>
    sumValues(pool.map(({ action }) => (action === "surge" ? 2 : 1)));
  return {
    "server groups": pools.filter(isNew).length,
    "server group members": Math.max(0, ...growing.map(countPeakMembers)),
  };
}

function countNetworkAdditions(spec: Spec, plan: Plan, cloud: ObservedCloud): Partial<Record<QuotaName, number>> {
  const countMissing = (name: QuotaName, desired: number): number => Math.max(0, desired - (cloud.owned[name] ?? 0));
  const { network, subnetId, routerId } = plan.placement;
  const [nodes, owners, groups] = [[...plan.nodes.values()], listOwners(spec), listSecurityGroups(spec)];
  const ports = new Set(cloud.ports.map(({ name }) => name));
  const subnets = countMissing("subnets", subnetId ? 0 : 1);
  return {
    networks: countMissing("networks", network ? 0 : 1),
    subnets,
    routers: countMissing("routers", subnetId || routerId ? 0 : 1),
    ports:
      owners.filter(({ name }) => !ports.has(getPortName(spec, name))).length +
      nodes.filter(({ action }) => action === "surge").length +
      subnets * NETWORK_PORT_COUNT,
    "floating IPs": countMissing(
      "floating IPs",
      owners.filter((owner) => owner.floating && !owner.existingFloatingIp).length,
    ),
    "security groups": countMissing("security groups", groups.length),
    "security group rules": countMissing(
      "security group rules",
      listSecurityGroupRules(spec).length + groups.length * DEFAULT_RULE_COUNT,
    ),
  };
}

/** The peak quota usage that this run adds. Removals run last, so they free no quota in time. */
export const countQuotaAdditions = (
  spec: Spec,
  plan: Plan,
  cloud: ObservedCloud,
): Partial<Record<QuotaName, number>> => ({
  ...countComputeAdditions(plan, cloud),
  ...countServerGroupAdditions(plan, cloud),
  ...countNetworkAdditions(spec, plan, cloud),
  ...countVolumeAdditions(spec, plan, cloud),
});

export function validateQuotas(spec: Spec, plan: Plan, cloud: ObservedCloud): ValidationError[] {
  return Object.entries(countQuotaAdditions(spec, plan, cloud)).flatMap(([name, addedCount]) => {
    const quota = cloud.quotas[name as QuotaName];
    if (!quota || quota.limit < 0 || addedCount === 0 || quota.used + addedCount <= quota.limit) return [];
    const usageText =
      name === "server group members"
        ? `A group would have ${addedCount}`
        : `${quota.used} are in use, and this needs ${addedCount} more`;
    const hint = `${usageText}. Ask for a larger quota, or make the cluster smaller.`;
    return [{ key: `The project's quota of ${name}`, value: quota.limit, hint }];
  });
}
