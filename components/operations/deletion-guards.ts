/** What a delete handler verifies before it changes anything, regardless of what requested the deletion. */
import type { Kubernetes } from "../clients/kubernetes/client.ts";
import type { OpenStack } from "../clients/openstack/client.ts";
import { NonRetryableError } from "../clients/polling.ts";
import { LABELS } from "../contracts/identifiers.ts";
import { discoverVolumes } from "../discovery/cluster.ts";

export interface GuardedServer {
  readonly name: string;
  readonly serverId: string;
  /** Whether `discardLocalData` names it. */
  readonly discardsData: boolean;
}

/** The selector `label=id` matches the PersistentVolumes of a server or a Cinder volume. */
export async function verifyNoBoundData(
  kube: Kubernetes,
  label: typeof LABELS.server | typeof LABELS.cinderVolume,
  id: string,
  name: string,
): Promise<void> {
  const claims = (await discoverVolumes(kube, `${label}=${id}`)).claims.get(id);
  if (!claims) return;
  throw new NonRetryableError(
    `${name} was not deleted: it holds the data of ${claims.join(", ")}. Delete those claims, or add ${name} to ` +
      "discardLocalData. A run with --target takes that setting from the last run without it.",
  );
}

const isKubeletServing = (kube: Kubernetes, name: string): Promise<boolean> =>
  kube.stream(`/api/v1/nodes/${name}/proxy/healthz`, { timeout: 1000 }).then(
    (response) => Boolean(response.resume()),
    () => false,
  );

/** A deleted server's data is already lost. A server that runs but is unknown to Nova belongs to another cloud. */
export async function verifyServerDeletion(
  kube: Kubernetes,
  cloud: OpenStack | undefined,
  { name, serverId, discardsData }: GuardedServer,
): Promise<void> {
  if ((await cloud?.getServerStatus(serverId)) !== "DELETED") {
    return discardsData ? undefined : verifyNoBoundData(kube, LABELS.server, serverId, name);
  }
  if (!(await isKubeletServing(kube, name))) return;
  throw new NonRetryableError(
    `${name} was not removed: its kubelet is running, but project ${cloud?.access.projectId} has no server ${serverId}. ` +
      "Check that the credentials are for the cluster's project and region.",
  );
}
