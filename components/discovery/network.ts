/** The Neutron resources that this cluster owns. */
import type { OpenStack } from "../clients/openstack/client.ts";
import { getResourceDescription } from "../contracts/identifiers.ts";
import type {
  ExistingFloatingIp,
  FloatingIp,
  NamedResource,
  ObservedCloud,
  ObservedRule,
  Port,
} from "../model/observed-cloud.ts";
import { API_VIP_NAME, getPortName, INGRESS_VIP_NAME } from "../model/vips.ts";
import { hasPublicApi, usesOvn } from "../spec/api.ts";
import type { Spec } from "../spec/schema.ts";

export type ObservedNetwork = Pick<
  ObservedCloud,
  "ports" | "floatingIps" | "formerIngressIp" | "rules" | "apiAddress" | "externalNetworkId" | "owned"
>;

interface NeutronPort extends NamedResource {
  readonly fixed_ips: readonly { readonly ip_address: string }[];
  readonly created_at: string;
  readonly device_id: string;
  readonly tags?: string[];
}

interface NeutronFloatingIp {
  readonly id: string;
  readonly fixed_ip_address: string | null;
  readonly floating_ip_address: string;
  readonly floating_network_id: string;
  readonly port_id: string | null;
  readonly tags?: string[];
}

export interface NeutronGroup extends NamedResource {
  readonly security_group_rules: readonly {
    readonly id: string;
    readonly description: string | null;
    readonly direction: string;
    readonly ethertype: string;
    readonly protocol: string | null;
    readonly port_range_min: number | null;
    readonly port_range_max: number | null;
    readonly remote_ip_prefix: string | null;
    readonly remote_group_id: string | null;
  }[];
}

export const listOwnedByCluster = <T>(cloud: OpenStack, clusterId: string, collection: string): Promise<T[]> =>
  cloud.list("network", `/${collection}`, collection.replaceAll("-", "_"), {
    description: getResourceDescription(clusterId),
  });

export async function listFloatingIps(cloud: OpenStack, query: Record<string, string>): Promise<ExistingFloatingIp[]> {
  return (await cloud.list<NeutronFloatingIp>("network", "/floatingips", "floatingips", query)).map((ip) => ({
    id: ip.id,
    address: ip.floating_ip_address,
    networkId: ip.floating_network_id,
    portId: ip.port_id,
    fixedAddress: ip.fixed_ip_address,
    tags: ip.tags ?? [],
  }));
}

/** A port takes one floating IP, so one that `addons.ingress.floatingIp` named earlier must be disassociated first. */
async function findFormerIngressIp(
  cloud: OpenStack,
  spec: Spec,
  ports: readonly Port[],
  ownedIps: readonly FloatingIp[],
): Promise<FloatingIp | undefined> {
  const port = ports.find(({ name }) => name === getPortName(spec, INGRESS_VIP_NAME));
  if (!port || !spec.network.floatingIps || ownedIps.some(({ portId }) => portId === port.id)) return undefined;
  const associated = await listFloatingIps(cloud, { port_id: port.id });
  return associated.find(({ address, portId }) => portId === port.id && address !== spec.addons.ingress.floatingIp);
}

function observeRules(spec: Spec, groups: readonly NeutronGroup[]): ObservedRule[] {
  const names = new Map(groups.map(({ id, name }) => [id, name.slice(spec.name.length + 1)]));
  return groups.flatMap(({ id, security_group_rules: rules }) =>
    rules
      .filter(({ direction, ethertype }) => direction === "ingress" && ethertype === "IPv4")
      .map(({ protocol, port_range_min: first, port_range_max: last, remote_group_id: remote, remote_ip_prefix }) => ({
        group: names.get(id) ?? "",
        source: remote ? (names.get(remote) ?? remote) : (remote_ip_prefix ?? "0.0.0.0/0"),
        protocol: protocol ?? undefined,
        ports: first === null || last === null ? undefined : ([first, last] as const),
      })),
  );
}

async function findPrivateApiAddress(
  cloud: OpenStack,
  clusterId: string,
  ports: readonly Port[],
  spec: Spec,
): Promise<string | undefined> {
  if (!usesOvn(spec) || !cloud.access.endpoints.loadBalancer) {
    return ports.find(({ name }) => name === getPortName(spec, API_VIP_NAME))?.address;
  }
  const query = { description: getResourceDescription(clusterId) };
  const loadBalancers = cloud.list<{ vip_address: string }>(
    "loadBalancer",
    "/lbaas/loadbalancers",
    "loadbalancers",
    query,
  );
  return (await loadBalancers)[0]?.vip_address;
}

export async function discoverNetwork(cloud: OpenStack, clusterId: string, spec: Spec): Promise<ObservedNetwork> {
  const listOwned = <T>(collection: string): Promise<T[]> => listOwnedByCluster(cloud, clusterId, collection);
  const [neutronPorts, routers, floatingIps, groups] = await Promise.all([
    listOwned<NeutronPort>("ports"),
    listOwned<{ external_gateway_info: { network_id: string } | null }>("routers"),
    listFloatingIps(cloud, { description: getResourceDescription(clusterId) }),
    listOwned<NeutronGroup>("security-groups"),
  ]);
  const ports = neutronPorts.map(
    (port): Port => ({
      id: port.id,
      name: port.name,
      address: port.fixed_ips[0]?.ip_address ?? "",
      created: port.created_at,
      // Octavia marks the API's port as its own.
      serverId: port.name === getPortName(spec, API_VIP_NAME) ? "" : port.device_id,
      tags: port.tags ?? [],
    }),
  );
  const privateApiAddress = await findPrivateApiAddress(cloud, clusterId, ports, spec);
  const { floatingIp } = spec.api;
  const apiCandidates = floatingIp ? await listFloatingIps(cloud, { floating_ip_address: floatingIp }) : floatingIps;
  const networks = Math.min(1, ports.length);
  return {
    ports,
    floatingIps,
    formerIngressIp: await findFormerIngressIp(cloud, spec, ports, floatingIps),
    rules: observeRules(spec, groups),
    externalNetworkId: routers[0]?.external_gateway_info?.network_id,
    apiAddress: hasPublicApi(spec)
      ? apiCandidates.find((ip) => ip.fixedAddress === privateApiAddress)?.address
      : privateApiAddress,
    owned: {
      networks,
      subnets: networks,
      routers: routers.length,
      "floating IPs": floatingIps.length,
      "security groups": groups.length,
      "security group rules": groups.flatMap((group) => group.security_group_rules).length,
    },
  };
}
