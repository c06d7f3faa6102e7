/** Which deletions would lose the data of a bound local volume. The delete handlers check the same again. */

import { METADATA_KEYS } from "../contracts/identifiers.ts";
import { isReady } from "../model/node-state.ts";
import type { ObservedCloud, Server } from "../model/observed-cloud.ts";
import type { ObservedCluster } from "../model/observed-cluster.ts";
import { hasBootSetting } from "../model/revision.ts";
import type { ValidationError } from "../spec/errors.ts";
import type { Spec } from "../spec/schema.ts";

export const isNamedIn = (names: readonly string[], { id, name }: Server): boolean =>
  names.includes(name) || names.includes(id);

/** The ids of the servers and Cinder volumes whose data `discardLocalData` allows to be deleted. */
export function listDiscardedIds({ discardLocalData }: Spec, { servers, volumes }: ObservedCloud): string[] {
  const named = servers.filter((server) => isNamedIn(discardLocalData, server));
  const nodeSpecIds = new Set(named.map(({ metadata }) => metadata[METADATA_KEYS.nodeId]));
  return [
    ...named,
    ...volumes.filter(({ id, nodeId }) => nodeSpecIds.has(nodeId) || discardLocalData.includes(id)),
  ].map(({ id }) => id);
}

/** Why the server may not be deleted. Where the cluster cannot tell which of its volumes are bound, any may be. */
export function checkLocalData(spec: Spec, server: Server, cluster: ObservedCluster): ValidationError | undefined {
  const { id, name } = server;
  const isUnknown = isReady(server) && !(cluster.reachable && (cluster.records.has(id) || cluster.nodes.has(name)));
  const claims = cluster.reachable ? cluster.claims.get(id) : undefined;
  const isAtRisk = claims ?? (isUnknown && hasBootSetting(server, "localVolumes"));
  if (!isAtRisk || isNamedIn(spec.discardLocalData, server)) return undefined;
  const loss = claims
    ? `the data of ${claims.join(", ")}. Delete those claims first, or add`
    : "whatever its local volumes hold. Add";
  const hint = `This change deletes ${name}, and with it ${loss} ${name} to discard the data.`;
  return { key: "discardLocalData", value: spec.discardLocalData, hint };
}
