/** Does nothing until a `destroy`, where it runs before any server is deleted. It also guards a `refresh`. */

import * as pulumi from "@pulumi/pulumi";
import type { OpenStack } from "../../clients/openstack/client.ts";
import { connectToCloud, describeMismatch, type StoredScope } from "../../clients/openstack/scope.ts";
import { listCinderVolumes, listServers } from "../../discovery/owned-resources.ts";
import type { Server } from "../../model/observed-cloud.ts";
import { hasBootSetting } from "../../model/revision.ts";
import { deleteErroredServers } from "../../operations/errored-servers.ts";
// Connects the log to the engine.
import "../progress.ts";

export interface TeardownProps extends StoredScope {
  readonly clusterId: string;
}

class ScopeError extends Error {}

export const create = async ({ clusterId }: TeardownProps): Promise<{ id: string }> => ({ id: clusterId });

export const update = async (): Promise<undefined> => undefined;

/** With other credentials the provider would find nothing, and the state would drop a cluster that still runs. */
async function verifyScope(props: TeardownProps, cloud: OpenStack): Promise<void> {
  const mismatch = describeMismatch(props, cloud.access);
  if (mismatch && (await listServers(cloud, props.clusterId)).length === 0) throw new ScopeError(mismatch);
}

/** If the login fails, so does the provider's, with its own message. */
export async function read(props: TeardownProps): Promise<void> {
  const cloud = await connectToCloud(props).catch(() => undefined);
  if (cloud) await verifyScope(props, cloud);
}

async function logDeletedVolumes(cloud: OpenStack, clusterId: string, servers: readonly Server[]): Promise<void> {
  const hasCinderVolumes = servers.some((server) => hasBootSetting(server, "disks"));
  const volumes = hasCinderVolumes ? await listCinderVolumes(cloud, clusterId) : [];
  const lines = [
    ...servers
      .filter((server) => hasBootSetting(server, "localVolumes"))
      .map(({ name }) => `those on the root disk of ${name}`),
    ...volumes.map(({ id, path, nodeId }) => `${path} of ${nodeId} (Cinder volume ${id})`),
  ];
  if (lines.length > 0)
    await pulumi.log.warn(["These local volumes are deleted, with their data:", ...lines].join("\n  "));
}

/** The provider deletes the servers afterwards regardless, so only a `ScopeError` stops the destroy. */
export async function remove(props: TeardownProps): Promise<void> {
  try {
    const cloud = await connectToCloud(props);
    await verifyScope(props, cloud);
    const servers = await listServers(cloud, props.clusterId);
    await Promise.all([deleteErroredServers(cloud, servers), logDeletedVolumes(cloud, props.clusterId, servers)]);
  } catch (error) {
    if (error instanceof ScopeError) throw error;
    await pulumi.log.warn(
      `Servers that are in ERROR, paused or shelved may need a second destroy. ${(error as Error).message}`,
    );
  }
}
