import pLimit from "p-limit";
import type { OpenStack } from "../clients/openstack/client.ts";
import type { Server } from "../model/observed-cloud.ts";

/** The provider fails on a server that is in any other state while Nova deletes it. */
export const canProviderDelete = (status: string): boolean => ["ACTIVE", "SHUTOFF", "DELETED"].includes(status);

/** Deletes the servers that the provider cannot, and waits for every deletion before it reports failures. */
export async function deleteErroredServers(cloud: OpenStack, servers: readonly Server[]): Promise<void> {
  const erroredServers = servers.filter(({ status }) => !canProviderDelete(status));
  const outcomes = await pLimit(16).map(erroredServers, ({ id, name }) =>
    cloud.deleteServer(id).catch((error: Error) => `${name}: ${error.message}`),
  );
  if (outcomes.some(Boolean)) throw new Error(outcomes.filter(Boolean).join("\n"));
}
