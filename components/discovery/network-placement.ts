/** The network, subnet and router that the settings name, and the services that they need. */
import { ignoreStatus } from "../clients/http/request.ts";
import type { OpenStack } from "../clients/openstack/client.ts";
import type { NamedResource, Network, ObservedCloud, Router, Subnet } from "../model/observed-cloud.ts";
import { needsCinder } from "../model/volumes.ts";
import { hasApiLoadBalancer } from "../spec/api.ts";
import { listNodeSpecs } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";

type ObservedPlacement = Pick<ObservedCloud, "existing" | "zones" | "cinder" | "octaviaProviders">;

interface NeutronRouter extends NamedResource {
  readonly external_gateway_info: { readonly network_id: string } | null;
}

export async function findByNameOrId<T>(
  cloud: OpenStack,
  collection: string,
  nameOrId: string | undefined,
): Promise<T[]> {
  const listByField = (field: string): Promise<T[]> =>
    cloud.list("network", `/${collection}`, collection.replaceAll("-", "_"), { [field]: nameOrId ?? "" });
  return nameOrId ? (await Promise.all([listByField("id"), listByField("name")])).flat() : [];
}

export async function findNetworks(cloud: OpenStack, nameOrId: string | undefined): Promise<Network[]> {
  type Raw = NamedResource & { mtu: number; project_id: string; port_security_enabled?: boolean };
  return (await findByNameOrId<Raw>(cloud, "networks", nameOrId)).map((network) => ({
    id: network.id,
    name: network.name,
    mtu: network.mtu,
    isInOtherProject: network.project_id !== cloud.access.projectId,
    portSecurity: network.port_security_enabled ?? true,
  }));
}

const findRouters = async (cloud: OpenStack, nameOrId: string | undefined): Promise<Router[]> =>
  (await findByNameOrId<NeutronRouter>(cloud, "routers", nameOrId)).map(({ id, name, external_gateway_info }) => ({
    id,
    name,
    externalNetworkId: external_gateway_info?.network_id ?? null,
  }));

/** Only a subnet's owner sees all of its routers. */
async function findExternalNetworkId(cloud: OpenStack, subnetId: string): Promise<Subnet["externalNetworkId"]> {
  type Port = { device_id: string; device_owner: string };
  const ports = await cloud.list<Port>("network", "/ports", "ports", { fixed_ips: `subnet_id=${subnetId}` });
  const ids = ports.filter(({ device_owner }) => /^network:.*router/.test(device_owner)).map((port) => port.device_id);
  const routerLists = await Promise.all([...new Set(ids)].map((id) => findRouters(cloud, id)));
  const gateway = routerLists.flat().find(({ externalNetworkId }) => externalNetworkId)?.externalNetworkId;
  return gateway ?? (routerLists.some((visibleRouters) => visibleRouters.length === 0) ? undefined : null);
}

async function discoverExistingNetworking(cloud: OpenStack, { network }: Spec): Promise<ObservedCloud["existing"]> {
  type Raw = NamedResource & { cidr: string; network_id: string; project_id: string };
  const neutronSubnets = await findByNameOrId<Raw>(cloud, "subnets", network.subnet);
  const subnets = neutronSubnets.map(async ({ id, name, cidr, network_id, project_id }): Promise<Subnet> => {
    const visible = network.floatingIps && project_id === cloud.access.projectId;
    return {
      id,
      name,
      cidr,
      networkId: network_id,
      externalNetworkId: visible ? await findExternalNetworkId(cloud, id) : undefined,
    };
  });
  const lists = [network.network, ...neutronSubnets.map(({ network_id }) => network_id)].map((networkNameOrId) =>
    findNetworks(cloud, networkNameOrId),
  );
  const [allSubnets, allNetworks, allRouters] = await Promise.all([
    Promise.all(subnets),
    Promise.all(lists),
    findRouters(cloud, network.router),
  ]);
  return { subnets: allSubnets, networks: allNetworks.flat(), routers: allRouters };
}

async function listZones(cloud: OpenStack, service: "compute" | "volume"): Promise<string[]> {
  type ZoneResponse = { availabilityZoneInfo: { zoneName: string }[] };
  return (await cloud.get<ZoneResponse>(service, "/os-availability-zone")).availabilityZoneInfo.map(
    (zone) => zone.zoneName,
  );
}

async function discoverCinder(cloud: OpenStack): Promise<ObservedCloud["cinder"]> {
  const [types, names] = await Promise.all([
    cloud.list<NamedResource>("volume", "/types", "volume_types"),
    listZones(cloud, "volume"),
  ]);
  return { types: types.map(({ id, name }) => ({ id, name })), zones: names };
}

async function listOctaviaProviders(cloud: OpenStack): Promise<ObservedCloud["octaviaProviders"]> {
  if (!cloud.access.endpoints.loadBalancer) return null;
  const octaviaProviders = await cloud
    .list<NamedResource>("loadBalancer", "/lbaas/providers", "providers")
    .catch(ignoreStatus(403));
  return octaviaProviders?.map(({ name }) => name);
}

/** Queries only the services that the settings need. */
export async function discoverNetworkPlacement(cloud: OpenStack, spec: Spec): Promise<ObservedPlacement> {
  const [existingResources, names, volumes, providers] = await Promise.all([
    discoverExistingNetworking(cloud, spec),
    listNodeSpecs(spec).some(({ zone }) => zone) ? listZones(cloud, "compute") : [],
    needsCinder(spec) && cloud.access.endpoints.volume ? discoverCinder(cloud) : undefined,
    hasApiLoadBalancer(spec) || spec.addons.cloudController.enabled ? listOctaviaProviders(cloud) : undefined,
  ]);
  return { existing: existingResources, zones: names, cinder: volumes, octaviaProviders: providers };
}
