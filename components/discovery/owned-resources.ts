/** The cloud resources that this cluster owns. They are identified by the cluster's id, never by a name. */

import pLimit from "p-limit";
import type { OpenStack } from "../clients/openstack/client.ts";
import { readBootReport } from "../contracts/boot-report.ts";
import { METADATA_KEYS } from "../contracts/identifiers.ts";
import { isReady } from "../model/node-state.ts";
import type { CinderVolume, NamedResource, ObservedCloud, Port, Server } from "../model/observed-cloud.ts";
import { hasBootSetting } from "../model/revision.ts";
import { needsCinder } from "../model/volumes.ts";
import type { Spec } from "../spec/schema.ts";
import { discoverNetwork, type ObservedNetwork } from "./network.ts";

export type OwnedResources = ObservedNetwork &
  Pick<ObservedCloud, "servers" | "bastion" | "volumes" | "softDeletedIds">;

export const NO_OWNED_RESOURCES: OwnedResources = {
  servers: [],
  ports: [],
  floatingIps: [],
  rules: [],
  volumes: [],
  owned: {},
};

interface NovaServer extends NamedResource {
  readonly status: string;
  readonly created: string;
  readonly image: { readonly id: string } | "";
  readonly flavor: { readonly id: string };
  readonly metadata: Record<string, string>;
}

function observeServer({ id, name, status, created, image, flavor, metadata }: NovaServer): Server {
  const imageId = image === "" ? (metadata[METADATA_KEYS.image] ?? "") : image.id;
  return { id, name, status, created, imageId, flavorId: flavor.id, metadata };
}

export async function listServers(cloud: OpenStack, clusterId: string): Promise<Server[]> {
  // Nova filters by a regular expression on the name, but not by metadata. It takes no `|`, hence this for `-node-`
  // and `-bastion`.
  const all = await cloud.list<NovaServer>("compute", "/servers/detail", "servers", { name: "-[nb][oa][ds][et][-i]" });
  return all.filter(({ metadata }) => metadata[METADATA_KEYS.cluster] === clusterId).map(observeServer);
}

/** Whether any cluster of that name has a node. */
export async function hasNodesNamed(cloud: OpenStack, name: string): Promise<boolean> {
  const all = await cloud.list<NovaServer>("compute", "/servers/detail", "servers", { name: `^${name}-node-` });
  return all.some(({ metadata }) => metadata[METADATA_KEYS.cluster]);
}

/** A server with no recorded join result may have failed after the last run stopped watching. */
function addBootResults(cloud: OpenStack, servers: readonly Server[]): Promise<Server[]> {
  return pLimit(8).map(servers, async (server) => {
    if (isReady(server) || server.status !== "ACTIVE") return server;
    const { failure, state } = readBootReport(await cloud.getConsoleOutput(server.id).catch(() => ""));
    return { ...server, failedStep: failure?.step, hasBooted: state === "done" };
  });
}

export async function listCinderVolumes(cloud: OpenStack, clusterId: string): Promise<CinderVolume[]> {
  type Volume = NamedResource & {
    status: string;
    size: number;
    volume_type: string;
    availability_zone: string;
    metadata: Record<string, string>;
  };
  const query = { metadata: JSON.stringify({ [METADATA_KEYS.cluster]: clusterId }) };
  return (await cloud.list<Volume>("volume", "/volumes/detail", "volumes", query))
    .filter(({ metadata }) => metadata[METADATA_KEYS.cluster] === clusterId)
    .map(({ id, status, size, volume_type, availability_zone, metadata }) => ({
      id,
      nodeId: metadata[METADATA_KEYS.nodeId] ?? "",
      path: metadata[METADATA_KEYS.path] ?? "",
      sizeGiB: size,
      type: volume_type,
      zone: availability_zone,
      status,
    }));
}

/** A cluster that has no use for Cinder does not fail with it. Once a server is lost, only Cinder knows what it had. */
const mayHaveVolumes = (spec: Spec, servers: readonly Server[], ports: readonly Port[]): boolean =>
  needsCinder(spec) ||
  servers.some((server) => hasBootSetting(server, "disks")) ||
  ports.some(({ name, serverId }) => !serverId && /-\d+$/.test(name));

/** Nova lists no soft-deleted server, but its port still names it. */
async function listSoftDeletedIds(
  cloud: OpenStack,
  ports: readonly Port[],
  listed: readonly Server[],
): Promise<string[]> {
  const listedIds = new Set(listed.map(({ id }) => id));
  const unlistedIds = ports.map(({ serverId }) => serverId).filter((id) => id && !listedIds.has(id));
  const statuses = await pLimit(8).map(unlistedIds, (id) => cloud.getNovaStatus(id));
  return unlistedIds.filter((_, index) => statuses[index] === "SOFT_DELETED");
}

/** `onNetwork` is called with the Neutron resources as soon as they are discovered. */
export async function discoverOwnedResources(
  cloud: OpenStack,
  clusterId: string,
  spec: Spec,
  onNetwork: (network: ObservedNetwork) => void,
): Promise<OwnedResources> {
  const discovery = discoverNetwork(cloud, clusterId, spec);
  const [all, network] = await Promise.all([
    listServers(cloud, clusterId).then((listedServers) => addBootResults(cloud, listedServers)),
    discovery,
    discovery.then(onNetwork),
  ]);
  const { servers = [], others: [bastion] = [] } = Object.groupBy(all, ({ metadata }) =>
    metadata[METADATA_KEYS.nodeId] ? "servers" : "others",
  );
  const softDeletedIds = await listSoftDeletedIds(cloud, network.ports, all);
  const ports = network.ports.map((port) =>
    softDeletedIds.includes(port.serverId) ? { ...port, serverId: "" } : port,
  );
  const shouldListVolumes = cloud.access.endpoints.volume && mayHaveVolumes(spec, servers, ports);
  return {
    ...network,
    ports,
    servers,
    bastion,
    softDeletedIds,
    volumes: shouldListVolumes ? await listCinderVolumes(cloud, clusterId) : [],
  };
}
