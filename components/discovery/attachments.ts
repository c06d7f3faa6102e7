/** The existing networks, security groups and floating IPs that the settings attach to nodes and VIPs. */
import type { OpenStack } from "../clients/openstack/client.ts";
import type { AdditionalNetwork, NamedResource, ObservedCloud } from "../model/observed-cloud.ts";
import { listVips } from "../model/vips.ts";
import type { Spec } from "../spec/schema.ts";
import { listFloatingIps } from "./network.ts";
import { findByNameOrId, findNetworks } from "./network-placement.ts";

type Attachments = Pick<ObservedCloud, "additionalNetworks" | "securityGroups" | "existingFloatingIps">;

async function findEach<T extends { id: string }>(
  names: readonly string[],
  find: (name: string) => Promise<T[]>,
): Promise<T[]> {
  const results = await Promise.all([...new Set(names)].map(find));
  return [...new Map(results.flat().map((item) => [item.id, item])).values()];
}

async function findAdditionalNetworks(cloud: OpenStack, nameOrId: string): Promise<AdditionalNetwork[]> {
  type Subnet = { id: string; cidr: string; host_routes: { destination: string; nexthop: string }[] };
  const networks = (await findNetworks(cloud, nameOrId)).map(async (network) => {
    const query = { network_id: network.id, ip_version: "4", sort_key: "cidr", sort_dir: "asc" };
    const [subnet] = await cloud.list<Subnet>("network", "/subnets", "subnets", query);
    return { ...network, subnet: subnet && { id: subnet.id, cidr: subnet.cidr, routes: subnet.host_routes } };
  });
  return Promise.all(networks);
}

export async function discoverAttachments(cloud: OpenStack, spec: Spec): Promise<Attachments> {
  const pools = Object.values(spec.minionPools);
  const [additionalNetworks, groups, existingFloatingIps] = await Promise.all([
    findEach(
      pools.flatMap((pool) => pool.additionalNetworks),
      (name) => findAdditionalNetworks(cloud, name),
    ),
    findEach(
      [spec.controlPlane, ...pools].flatMap((pool) => pool.securityGroups),
      (name) => findByNameOrId<NamedResource>(cloud, "security-groups", name),
    ),
    findEach(
      listVips(spec).flatMap((vip) => vip.existingFloatingIp ?? []),
      (address) => listFloatingIps(cloud, { floating_ip_address: address }),
    ),
  ]);
  return { additionalNetworks, securityGroups: groups.map(({ id, name }) => ({ id, name })), existingFloatingIps };
}
