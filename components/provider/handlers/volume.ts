/** Exposes a Cinder volume as a PersistentVolume, on the current server of its node spec. */

import { ignoreStatus } from "../../clients/http/request.ts";
import { type KubeAccess, Kubernetes } from "../../clients/kubernetes/client.ts";
import { OpenStack } from "../../clients/openstack/client.ts";
import { retryApiCall } from "../../clients/polling.ts";
import { LABELS } from "../../contracts/identifiers.ts";
import { verifyNoBoundData } from "../../operations/deletion-guards.ts";
import { buildLocalVolume, PERSISTENT_VOLUMES_PATH } from "../../operations/local-volumes.ts";
import { getCurrentAccess, getSession } from "../session.ts";

export interface VolumeProps {
  readonly clusterId: string;
  readonly access: KubeAccess;
  readonly volumeId: string;
  /** The node's id, under its stored name. */
  readonly slot: string;
  /** Its key in `localVolumes`. */
  readonly name: string;
  readonly path: string;
  readonly sizeGiB: number;
  /** A restore may have removed the PersistentVolume. */
  readonly restore?: string;
  /** Whether `discardLocalData` names it or its node. */
  readonly discardsData?: boolean;
}

const getVolumeName = ({ slot: nodeId, volumeId }: VolumeProps): string => `${nodeId}-${volumeId}`;

export async function update(_: VolumeProps, props: VolumeProps): Promise<undefined> {
  const { access, name, volumeId, slot: nodeId } = props;
  const metadata = { name: getVolumeName(props), labels: { [LABELS.cinderVolume]: volumeId, [LABELS.volume]: name } };
  const volume = buildLocalVolume(metadata, props, { [LABELS.nodeId]: nodeId });
  await retryApiCall(access.server, `the volume ${metadata.name}`, () =>
    new Kubernetes(access).apply(PERSISTENT_VOLUMES_PATH, volume),
  );
}

export async function create(props: VolumeProps): Promise<{ id: string }> {
  await update(props, props);
  return { id: props.volumeId };
}

/** The data of a volume that no longer exists is lost already. */
async function canDiscardData({ clusterId, volumeId, discardsData = false }: VolumeProps): Promise<boolean> {
  const session = getSession(clusterId).program;
  if (!session) return discardsData;
  if (session.discardedIds.includes(volumeId)) return true;
  return !(await new OpenStack(session.cloud).get("volume", `/volumes/${volumeId}`).catch(ignoreStatus(404)));
}

/** The engine deletes the Cinder volume only after this. */
export async function remove(props: VolumeProps): Promise<void> {
  const [kube, skipsDataCheck] = [new Kubernetes(getCurrentAccess(props)), await canDiscardData(props)];
  await retryApiCall(kube.access.server, `the removal of ${getVolumeName(props)}`, async () => {
    if (!skipsDataCheck) await verifyNoBoundData(kube, LABELS.cinderVolume, props.volumeId, props.volumeId);
    await kube.delete(`${PERSISTENT_VOLUMES_PATH}/${getVolumeName(props)}`);
  });
}
