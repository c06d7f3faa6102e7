/** Local volumes on Cinder. Each belongs to a node spec and a directory, and outlives that node spec's servers. */

import { METADATA_KEYS } from "../contracts/identifiers.ts";
import type { CinderVolume, ObservedCloud } from "../model/observed-cloud.ts";
import type { ObservedCluster } from "../model/observed-cluster.ts";
import type { ValidationError } from "../spec/errors.ts";
import { filterLocalVolumes, getPoolSettingsKey, listNodeSpecs, type NodeSpec } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";
import type { Plan } from "./types.ts";

export const getVolumeKey = (nodeSpecId: string, path: string): string => `${nodeSpecId} ${path}`;
export const indexVolumesByKey = ({ volumes }: ObservedCloud): Map<string, CinderVolume> =>
  new Map(volumes.map((cinderVolume) => [getVolumeKey(cinderVolume.nodeId, cinderVolume.path), cinderVolume]));

function* validateVolumeType(
  key: string,
  value: string | undefined,
  { cinder }: ObservedCloud,
): Iterable<ValidationError> {
  if (!cinder) {
    yield { key, value, hint: "This cloud has no Cinder. Use the flavor's own disk." };
  } else if (value && !cinder.types.some(({ id, name }) => value === id || value === name)) {
    const hint = `Use one of ${cinder.types.map(({ name }) => name).join(", ")}.`;
    yield { key: `${key}.volumeType`, value, hint };
  }
}

function* validateVolumeChanges(
  nodeSpec: NodeSpec,
  cloud: ObservedCloud,
  volumesByKey: ReadonlyMap<string, CinderVolume>,
): Iterable<ValidationError> {
  if (nodeSpec.rootVolume)
    yield* validateVolumeType(`${getPoolSettingsKey(nodeSpec)}.rootVolume`, nodeSpec.rootVolume.volumeType, cloud);
  if (nodeSpec.etcdVolume) yield* validateVolumeType("controlPlane.etcd.volume", nodeSpec.etcdVolume.volumeType, cloud);
  for (const [name, { path, sizeGiB, volumeType }] of Object.entries(filterLocalVolumes(nodeSpec, true))) {
    const key = `${getPoolSettingsKey(nodeSpec)}.localVolumes.${name}`;
    const cinderVolume = volumesByKey.get(getVolumeKey(nodeSpec.id, path));
    if (!cinderVolume) {
      yield* validateVolumeType(key, volumeType, cloud);
      continue;
    }
    if (sizeGiB < cinderVolume.sizeGiB) {
      yield {
        key: `${key}.sizeGiB`,
        value: sizeGiB,
        hint: `A volume cannot shrink. Use ${cinderVolume.sizeGiB} or more.`,
      };
    }
    const type = cloud.cinder?.types.find(({ id }) => id === volumeType)?.name ?? volumeType;
    if (type && type !== cinderVolume.type) {
      const hint = `The volume exists, and is of type ${cinderVolume.type}. Set it back, or use another path.`;
      yield { key: `${key}.volumeType`, value: volumeType, hint };
    }
    if (nodeSpec.zone && cinderVolume.zone !== nodeSpec.zone && cloud.cinder?.zones.includes(nodeSpec.zone)) {
      const hint = `The volume of ${nodeSpec.id} is in ${cinderVolume.zone}, and cannot move. Keep that node's zone, or use a new pool.`;
      yield { key: `${getPoolSettingsKey(nodeSpec)}.availabilityZones`, value: nodeSpec.zone, hint };
    }
  }
}

/** The Cinder volumes that the settings no longer declare. The engine deletes them. */
export function listVolumesToDelete(spec: Spec, { volumes }: ObservedCloud): CinderVolume[] {
  const desiredKeys = new Set(
    listNodeSpecs(spec).flatMap((nodeSpec) =>
      Object.values(filterLocalVolumes(nodeSpec, true)).map(({ path }) => getVolumeKey(nodeSpec.id, path)),
    ),
  );
  return volumes.filter(({ nodeId, path }) => !desiredKeys.has(getVolumeKey(nodeId, path)));
}

/** The Cinder volumes in ERROR that hold no data: they have never had a PersistentVolume. */
export function listFailedVolumes(
  { volumes }: ObservedCloud,
  cluster: ObservedCluster,
  isInitialized: boolean,
): CinderVolume[] {
  const isUnused = (id: string): boolean => !isInitialized || (cluster.reachable && !cluster.volumeCounts.has(id));
  return volumes.filter(({ id, status }) => status === "error" && isUnused(id));
}

export function* validateCinderVolumes(
  spec: Spec,
  cloud: ObservedCloud,
  cluster: ObservedCluster,
  { isInitialized, removedVolumes, discardedIds }: Plan,
): Iterable<ValidationError> {
  const volumesByKey = indexVolumesByKey(cloud);
  for (const nodeSpec of listNodeSpecs(spec)) yield* validateVolumeChanges(nodeSpec, cloud, volumesByKey);
  for (const { id, nodeId, path } of isInitialized ? removedVolumes : []) {
    const claims = cluster.reachable ? cluster.claims.get(id) : ["whatever is bound to it"];
    const node = cloud.servers.find(({ metadata }) => metadata[METADATA_KEYS.nodeId] === nodeId)?.name;
    if (!claims || discardedIds.includes(id)) continue;
    const hint =
      `This change deletes the volume at ${path} of ${nodeId}, and with it the data of ${claims.join(", ")}. ` +
      `Delete those claims first, or add ${node ?? id} to discard the data. ` +
      "To replace the node and keep the volume, use replaceNodes instead.";
    yield { key: "discardLocalData", value: spec.discardLocalData, hint };
  }
}
