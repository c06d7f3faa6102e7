/** What the cloud offers: images, flavors, external networks, key pairs and quotas. */
import { lookup } from "node:dns/promises";
import { ignoreStatus } from "../clients/http/request.ts";
import type { OpenStack, Service } from "../clients/openstack/client.ts";
import type { Flavor, Image, NamedResource, ObservedCloud, Quota, QuotaName } from "../model/observed-cloud.ts";
import { needsCinder } from "../model/volumes.ts";
import { listNodeSpecs } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";

type CloudInventory = Pick<
  ObservedCloud,
  "images" | "flavors" | "externalNetworks" | "keyPairs" | "apiAddresses" | "quotas"
>;

interface GlanceImage extends NamedResource {
  readonly status: string;
  readonly min_ram: number;
  readonly min_disk: number;
}

async function findImages(cloud: OpenStack, nameOrId: string): Promise<Image[]> {
  const results = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(nameOrId)
    ? [await cloud.get<GlanceImage>("image", `/images/${nameOrId}`).catch(ignoreStatus(404))]
    : await cloud.list<GlanceImage>("image", "/images", "images", { name: nameOrId });
  return results.flatMap((image) =>
    image?.status === "active"
      ? { id: image.id, name: image.name, minRamMiB: image.min_ram, minDiskGiB: image.min_disk }
      : [],
  );
}

async function listFlavors(cloud: OpenStack): Promise<Flavor[]> {
  const results = await cloud.list<NamedResource & { vcpus: number; ram: number; disk: number }>(
    "compute",
    "/flavors/detail",
    "flavors",
  );
  return results.map(({ id, name, vcpus, ram, disk }) => ({ id, name, cores: vcpus, ramMiB: ram, diskGiB: disk }));
}

const NOVA_QUOTAS: [QuotaName, limit: string, used: string][] = [
  ["servers", "maxTotalInstances", "totalInstancesUsed"],
  ["cores", "maxTotalCores", "totalCoresUsed"],
  ["MiB of memory", "maxTotalRAMSize", "totalRAMUsed"],
  ["server groups", "maxServerGroups", "totalServerGroupsUsed"],
  ["server group members", "maxServerGroupMembers", "none"],
];

const NEUTRON_QUOTAS: [QuotaName, string][] = [
  ["networks", "network"],
  ["subnets", "subnet"],
  ["routers", "router"],
  ["ports", "port"],
  ["floating IPs", "floatingip"],
  ["security groups", "security_group"],
  ["security group rules", "security_group_rule"],
];

const CINDER_QUOTAS: typeof NOVA_QUOTAS = [
  ["volumes", "maxTotalVolumes", "totalVolumesUsed"],
  ["GiB of volumes", "maxTotalVolumeGigabytes", "totalGigabytesUsed"],
];

async function readLimits(
  cloud: OpenStack,
  service: Service,
  names: typeof NOVA_QUOTAS,
): Promise<[QuotaName, Quota][]> {
  const { absolute } = (await cloud.get<{ limits: { absolute: Record<string, number> } }>(service, "/limits")).limits;
  return names.map(([name, limit, used]) => [name, { limit: absolute[limit] ?? -1, used: absolute[used] ?? 0 }]);
}

async function readQuotas(cloud: OpenStack, spec: Spec): Promise<ObservedCloud["quotas"]> {
  type Details = { quota: Record<string, { limit: number; used: number; reserved: number }> };
  const [nova, cinder, neutron] = await Promise.all([
    readLimits(cloud, "compute", NOVA_QUOTAS),
    needsCinder(spec) && cloud.access.endpoints.volume ? readLimits(cloud, "volume", CINDER_QUOTAS) : [],
    // An extension that a cloud may lack, or restrict to administrators.
    cloud.get<Details>("network", `/quotas/${cloud.access.projectId}/details`).catch(ignoreStatus(403, 404)),
  ]);
  return Object.fromEntries([
    // With unified limits, Nova reports 0 for a limit that Keystone lacks, whether or not it enforces that.
    ...nova.filter(([, { limit }]) => limit !== 0),
    ...cinder,
    ...NEUTRON_QUOTAS.flatMap(([name, key]) => {
      const quota = neutron?.quota[key];
      return quota ? [[name, { limit: quota.limit, used: quota.used + quota.reserved }]] : [];
    }),
  ]);
}

/** Behind a proxy the names may not resolve here, and then the result is empty. */
async function resolveApiAddresses({ access }: OpenStack): Promise<string[]> {
  const hosts = new Set([access.identity, ...Object.values(access.endpoints)].map((url) => new URL(url).hostname));
  const results = await Promise.all([...hosts].map((host) => lookup(host, { all: true, family: 4 }).catch(() => [])));
  return results.flat().map(({ address }) => address);
}

async function listKeyPairs(cloud: OpenStack, spec: Spec): Promise<string[]> {
  const results = spec.ssh.keyPair
    ? await cloud.list<{ keypair: NamedResource }>("compute", "/os-keypairs", "keypairs")
    : [];
  return results.map(({ keypair }) => keypair.name);
}

export async function discoverCloudInventory(cloud: OpenStack, spec: Spec): Promise<CloudInventory> {
  const imageNames = [...new Set([spec.bastion, ...listNodeSpecs(spec)].map(({ image = spec.image }) => image))];
  const [imageLists, flavorList, networks, keyPairNames, addresses, projectQuotas] = await Promise.all([
    Promise.all(imageNames.map((name) => findImages(cloud, name))),
    listFlavors(cloud),
    cloud.list<NamedResource>("network", "/networks", "networks", { "router:external": "true" }),
    listKeyPairs(cloud, spec),
    resolveApiAddresses(cloud),
    readQuotas(cloud, spec),
  ]);
  return {
    images: [...new Map(imageLists.flat().map((image) => [image.id, image])).values()],
    flavors: flavorList,
    externalNetworks: networks.map(({ id, name }) => ({ id, name })),
    keyPairs: keyPairNames,
    apiAddresses: addresses,
    quotas: projectQuotas,
  };
}
