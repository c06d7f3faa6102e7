/** Cloud resources that a killed run created but never wrote to the state. Nothing can depend on them yet. */

import type { StateResource } from "../../cli/stack/pulumi.ts";
import { ignoreStatus } from "../clients/http/request.ts";
import type { OpenStack } from "../clients/openstack/client.ts";
import { waitUntil } from "../clients/polling.ts";
import { getResourceDescription } from "../contracts/identifiers.ts";
import { listOwnedByCluster, type NeutronGroup } from "../discovery/network.ts";
import { listServers } from "../discovery/owned-resources.ts";
import { isReady } from "../model/node-state.ts";
import type { NamedResource } from "../model/observed-cloud.ts";

type Inputs = Readonly<Record<string, unknown>>;

export interface KilledRun {
  readonly recorded: readonly StateResource[];
  readonly creating: readonly StateResource[];
  /** When it last wrote the state. */
  readonly time: string;
}

interface CleanupContext {
  readonly cloud: OpenStack;
  readonly clusterId: string;
  readonly time: string;
  /** The inputs of each interrupted creation of this kind. */
  pending(kind: string): Inputs[];
  /** Lists only if this kind was being created, and omits resources that are in the state. */
  listOrphans<T extends NamedResource>(kind: string, list: () => Promise<T[]>): Promise<T[]>;
}

/** The provider times out on the creation of a volume or a load balancer after this long. */
const CREATION_TIMEOUT_SECONDS = 600;
const POLL_OPTIONS = { seconds: CREATION_TIMEOUT_SECONDS, intervalMs: 1000 };

async function* deleteOrphanedServers({ cloud, clusterId, listOrphans }: CleanupContext): AsyncGenerator<string> {
  const orphans = await listOrphans("Instance", () => listServers(cloud, clusterId));
  const joinedServer = orphans.find(isReady);
  if (joinedServer)
    throw new Error(
      `${joinedServer.name} has joined the cluster but is not in the state. Is this an old copy of the state?`,
    );
  await Promise.all(orphans.map(({ id }) => cloud.deleteServer(id)));
  yield* orphans.map(({ name }) => `server ${name}`);

  const listServerGroups = async (): Promise<NamedResource[]> =>
    (await cloud.list<NamedResource>("compute", "/os-server-groups", "server_groups")).filter(({ name }) =>
      name.endsWith(clusterId),
    );
  for (const { id, name } of await listOrphans("ServerGroup", listServerGroups)) {
    await cloud.call("compute", "DELETE", `/os-server-groups/${id}`).catch(ignoreStatus(404));
    yield `server group ${name}`;
  }
}

interface Volume extends NamedResource {
  readonly description: string | null;
  readonly status: string;
  /** In UTC, with no time zone suffix. */
  readonly created_at: string;
  readonly attachments: readonly unknown[];
}

/** A volume retained for its data is not in the state either, so an orphan must also match a pending creation. */
async function* deleteOrphanedVolumes({
  cloud,
  clusterId,
  time,
  pending,
  listOrphans,
}: CleanupContext): AsyncGenerator<string> {
  const getCreationTime = ({ created_at }: Volume): number => Date.parse(created_at.replace(/Z?$/, "Z"));
  const recent = (await listOrphans("Volume", () => cloud.list<Volume>("volume", "/volumes/detail", "volumes")))
    .filter(
      ({ description, attachments }) => description === getResourceDescription(clusterId) && attachments.length === 0,
    )
    .filter((volume) => getCreationTime(volume) > Date.parse(time) - CREATION_TIMEOUT_SECONDS * 1000)
    .sort((a, b) => getCreationTime(b) - getCreationTime(a));
  for (const inputs of pending("Volume")) {
    const orphan = recent.find(({ name }) => name === inputs.name);
    if (!orphan) continue;
    const path = `/volumes/${orphan.id}`;
    await waitUntil({ ...POLL_OPTIONS, subject: `Cinder to finish ${orphan.name}` }, async () => {
      const status = (await cloud.get<{ volume: Volume }>("volume", path).catch(ignoreStatus(404)))?.volume.status;
      if (status === "creating" || status === "downloading") return `it is ${status}`;
      if (status !== "deleting") await cloud.call("volume", "DELETE", path).catch(ignoreStatus(404));
      return undefined;
    });
    yield `volume ${orphan.name}`;
  }
}

interface OctaviaResource extends NamedResource {
  readonly description?: string;
  readonly address?: string;
  readonly healthmonitor_id?: string | null;
}

/** Members and monitors have no description. They are identified by their pool and the pending inputs. */
async function* deleteOrphanedLoadBalancers({
  cloud,
  clusterId,
  pending,
  listOrphans,
}: CleanupContext): AsyncGenerator<string> {
  const description = getResourceDescription(clusterId);
  const list = (path: string, key: string, query = {}): Promise<OctaviaResource[]> =>
    cloud.list("loadBalancer", `/lbaas/${path}`, key, query);
  const listClusterResources = async (collection: string): Promise<OctaviaResource[]> =>
    (await list(collection, collection, { description })).filter((resource) => resource.description === description);
  const findPool = async ({ poolId }: Inputs): Promise<OctaviaResource | undefined> =>
    (await listClusterResources("pools")).find(({ id }) => id === poolId);

  async function* deleteResources(
    kind: string,
    collection: string,
    find: () => Promise<NamedResource[]>,
  ): AsyncGenerator<string> {
    for (const { id, name } of await listOrphans(kind, find)) {
      const path = `/lbaas/${collection}/${id}`;
      const query = kind === "LoadBalancer" ? "?cascade=true" : "";
      await cloud.call("loadBalancer", "DELETE", path + query).catch(ignoreStatus(404));
      await waitUntil({ ...POLL_OPTIONS, subject: `Octavia to delete ${kind} ${id}` }, async () =>
        (await cloud.get("loadBalancer", path).catch(ignoreStatus(404))) ? "it is still there" : undefined,
      );
      yield `${kind} ${name || id}`;
    }
  }

  for (const inputs of pending("Member")) {
    const path = `pools/${inputs.poolId}/members`;
    const members = (await findPool(inputs)) ? await list(path, "members") : [];
    yield* deleteResources("Member", path, async () => members.filter(({ address }) => address === inputs.address));
  }
  for (const inputs of pending("Monitor")) {
    const id = (await findPool(inputs))?.healthmonitor_id;
    yield* deleteResources("Monitor", "healthmonitors", async () => (id ? [{ id, name: "" }] : []));
  }
  yield* deleteResources("Pool", "pools", () => listClusterResources("pools"));
  yield* deleteResources("Listener", "listeners", () => listClusterResources("listeners"));
  yield* deleteResources("LoadBalancer", "loadbalancers", () => listClusterResources("loadbalancers"));
}

/** Neutron's collections, by Pulumi's type, in an order in which they can be deleted. */
const NEUTRON_COLLECTIONS = {
  FloatingIp: "floatingips",
  Port: "ports",
  SecGroupRule: "security-group-rules",
  SecGroup: "security-groups",
  Router: "routers",
  Subnet: "subnets",
  Network: "networks",
};

async function* deleteOrphanedNetworkResources({
  cloud,
  clusterId,
  pending,
  listOrphans,
}: CleanupContext): AsyncGenerator<string> {
  // A restored rule's description ends with its generation, which Neutron cannot filter by.
  const listRules = async (): Promise<NamedResource[]> =>
    (await listOwnedByCluster<NeutronGroup>(cloud, clusterId, NEUTRON_COLLECTIONS.SecGroup))
      .flatMap((group) => group.security_group_rules)
      .flatMap(({ id, description }) =>
        description?.startsWith(getResourceDescription(clusterId)) ? { id, name: "" } : [],
      );
  const listClusterResources = (collection: string): Promise<NamedResource[]> =>
    collection === NEUTRON_COLLECTIONS.SecGroupRule ? listRules() : listOwnedByCluster(cloud, clusterId, collection);
  for (const { routerId, subnetId } of pending("RouterInterface")) {
    // Between a router and a subnet that are both the user's, the interface may be theirs too.
    const routersAndSubnets = [...(await listClusterResources("routers")), ...(await listClusterResources("subnets"))];
    if (!routersAndSubnets.some(({ id }) => id === routerId || id === subnetId)) continue;
    const path = `/routers/${routerId}/remove_router_interface`;
    if (await cloud.call("network", "PUT", path, { subnet_id: subnetId }).catch(ignoreStatus(404)))
      yield "the router's interface";
  }
  for (const [kind, collection] of Object.entries(NEUTRON_COLLECTIONS)) {
    for (const { id, name } of await listOrphans(kind, () => listClusterResources(collection))) {
      await cloud.call("network", "DELETE", `/${collection}/${id}`).catch(ignoreStatus(404));
      yield `${kind} ${name || id}`;
    }
  }
}

/** Deletes the cluster's unrecorded resources of the kinds that were being created, and yields each one's name. */
export async function* deleteOrphanedResources(
  cloud: OpenStack,
  clusterId: string,
  { recorded, creating, time }: KilledRun,
): AsyncGenerator<string> {
  const ids = new Set(recorded.map(({ id }) => id));
  const pending = (kind: string): Inputs[] =>
    creating
      .filter(({ type }) => type.startsWith("openstack:") && type.endsWith(`:${kind}`))
      .map(({ inputs = {} }) => inputs);
  const listOrphans: CleanupContext["listOrphans"] = async (kind, list) =>
    pending(kind).length > 0 ? (await list()).filter(({ id }) => !ids.has(id)) : [];
  for (const runCleanup of [
    deleteOrphanedServers,
    deleteOrphanedVolumes,
    deleteOrphanedLoadBalancers,
    deleteOrphanedNetworkResources,
  ])
    yield* runCleanup({ cloud, clusterId, time, pending, listOrphans });
}
