import { randomInt } from "node:crypto";
import type { KubeAccess } from "../clients/kubernetes/client.ts";
import { type CloudAccess, OpenStack } from "../clients/openstack/client.ts";
import { INITIALIZED_TAG } from "../contracts/identifiers.ts";
import { isClusterInitialized } from "../model/node-state.ts";
import type { ObservedCloud } from "../model/observed-cloud.ts";
import type { ObservedCluster } from "../model/observed-cluster.ts";
import { isRestoring } from "../model/restore.ts";
import type { PlanInput } from "../plan/types.ts";
import type { Spec } from "../spec/schema.ts";
import { discoverAttachments } from "./attachments.ts";
import { inspectRestoreBackup } from "./backup.ts";
import { discoverCloudInventory } from "./cloud-inventory.ts";
import { tryDiscoverCluster } from "./cluster.ts";
import { discoverNetworkPlacement } from "./network-placement.ts";
import { discoverOwnedResources, NO_OWNED_RESOURCES } from "./owned-resources.ts";

type Credentials = Omit<KubeAccess, "server">;

/** From the stack's state. A first preview has none yet. */
export interface ClusterIdentity {
  readonly clusterId: string;
  readonly secret: string;
  readonly credentials: Credentials;
  /** Returns the credentials that replace those, if the servers show that the CA has been rotated. */
  readonly findRotatedCredentials?: (cloud: ObservedCloud) => Promise<Credentials | undefined>;
}

export const generateSuffix = (): string =>
  randomInt(36 ** 8)
    .toString(36)
    .padStart(8, "0");

/** Reads all that a plan needs, from the cloud and from the cluster. A caller may have started on the latter. */
export async function discoverPlanInput(
  spec: Spec,
  access: CloudAccess,
  pendingIdentity: Promise<ClusterIdentity | undefined>,
  startedDiscovery?: Promise<ObservedCluster>,
): Promise<PlanInput> {
  const api = new OpenStack(access);
  let clusterDiscovery = startedDiscovery;

  function startClusterDiscovery(credentials: Credentials, address: string | undefined): void {
    if (address)
      clusterDiscovery ??= tryDiscoverCluster({ server: `https://${address}:${spec.api.port}`, ...credentials });
  }

  // Nova is the slowest to respond, so the cluster is read concurrently.
  const discoverOwned = (identity: ClusterIdentity) =>
    discoverOwnedResources(api, identity.clusterId, spec, ({ ports, apiAddress }) => {
      if (spec.rotation.ca === 0 && ports.some(({ tags }) => tags.includes(INITIALIZED_TAG)))
        startClusterDiscovery(identity.credentials, apiAddress);
    });
  const [cloudInventory, placement, attachments, identity, ownedResources] = await Promise.all([
    discoverCloudInventory(api, spec),
    discoverNetworkPlacement(api, spec),
    discoverAttachments(api, spec),
    pendingIdentity,
    pendingIdentity.then((resolvedIdentity) =>
      resolvedIdentity ? discoverOwned(resolvedIdentity) : NO_OWNED_RESOURCES,
    ),
  ]);
  const cloud = { ...cloudInventory, ...placement, ...attachments, ...ownedResources };
  const rotatedCredentials = await identity?.findRotatedCredentials?.(cloud);
  if (rotatedCredentials) clusterDiscovery = undefined;
  const credentials = rotatedCredentials ?? identity?.credentials;
  if (credentials && isClusterInitialized(cloud)) startClusterDiscovery(credentials, ownedResources.apiAddress);
  const cluster = (await clusterDiscovery) ?? { reachable: false, reason: "it has no address" };

  const { clusterId = "", secret = "" } = identity ?? {};
  const backup = isRestoring(spec, cloud) ? await inspectRestoreBackup(spec) : undefined;
  const caCertificate = credentials?.ca;
  return { spec, clusterId, secret, caCertificate, cloud, cluster, backup, generateSuffix };
}
