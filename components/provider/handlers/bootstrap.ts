import { isDeepStrictEqual } from "node:util";
import type { ConfigMap } from "kubernetes-types/core/v1.js";
import { type BackupSource, readManifest } from "../../backup/open.ts";
import { getObjectName, type KubeAccess, Kubernetes } from "../../clients/kubernetes/client.ts";
import { type CloudAccess, OpenStack } from "../../clients/openstack/client.ts";
import { retryApiCall } from "../../clients/polling.ts";
import { KUBELET_CONFIGURATION } from "../../cloud-init/kubeadm.ts";
import { HOST_CONFIG_DIRECTORY } from "../../contracts/host-paths.ts";
import {
  getNodeRecordName,
  INIT_NODE_TAG_PREFIX,
  INITIALIZED_TAG,
  LABELS,
  RESTORE_NODE_TAG_PREFIX,
  RESTORED_TAG_PREFIX,
} from "../../contracts/identifiers.ts";
import { SYSTEM_PATH } from "../../contracts/kubernetes.ts";
import { listServers } from "../../discovery/owned-resources.ts";
import { getRestoredTag } from "../../model/restore.ts";
import type { BootingServer } from "../../operations/boot-monitor.ts";
import { deleteNodeObjects } from "../../operations/decommission.ts";
import { startInitNode } from "../../operations/init-node.ts";
import { publishCaBundle, rewriteSecrets } from "../../operations/rotation.ts";
import { type EncryptionKey, joinCaCertificates, parseEncryptionKeys } from "../../pki/cluster-keys.ts";
import { type ControlPlaneSecrets, renderControlPlaneFiles } from "../../pki/control-plane-files.ts";
import { getGenerationTags } from "../../plan/network-drift.ts";
import { renderYaml } from "../../util/yaml.ts";
import { showStatus } from "../progress.ts";
import { getSession } from "../session.ts";

export interface BootstrapProps {
  readonly clusterId: string;
  /** kubeadm's ClusterConfiguration. */
  readonly configuration: object;
  /** The backup's name. */
  readonly restore?: string;
  /** The generations of the trusted CAs, after the first rotation. */
  readonly caGenerations?: readonly number[];
}

export interface BootstrapEphemeralInputs {
  readonly cloud: CloudAccess;
  readonly access: KubeAccess;
  readonly secrets: ControlPlaneSecrets;
  readonly apiPortId: string;
  /** Whether the plan requires the cluster to be bootstrapped or restored. */
  readonly needsBootstrap: boolean;
  readonly force: boolean;
  readonly listenerPort?: number;
  readonly backup?: BackupSource;
  /** The first batch of servers, if `needsBootstrap` is true. */
  readonly servers: readonly BootingServer[];
  readonly timeoutSeconds: number;
}

/** A snapshot still lists the servers that existed when it was taken. */
async function deleteLostNodes(kube: Kubernetes, cloud: OpenStack, clusterId: string): Promise<void> {
  const liveServerIds = new Set((await listServers(cloud, clusterId)).map(({ id }) => id));
  for (const record of await kube.list<ConfigMap>(`${SYSTEM_PATH}/configmaps`, { labelSelector: LABELS.server })) {
    const serverId = record.data?.serverId ?? "";
    if (!liveServerIds.has(serverId))
      await deleteNodeObjects(kube, getObjectName(record).slice(getNodeRecordName("").length), serverId);
  }
}

/** The keys other than the active one that may have encrypted the backup's Secrets. */
async function listBackupKeys({ backup, secrets }: BootstrapEphemeralInputs): Promise<EncryptionKey[]> {
  const keys = backup ? parseEncryptionKeys((await readManifest(backup)).pki) : [];
  return keys.filter((key) => !isDeepStrictEqual(key, secrets.keyring.encryptionKeys[0]));
}

async function bootstrapCluster(
  { clusterId, configuration, restore, caGenerations }: BootstrapProps,
  run: BootstrapEphemeralInputs,
): Promise<void> {
  const [cloud, kube] = [new OpenStack(run.cloud), new Kubernetes(run.access)];
  const { keyring } = run.secrets;
  const path = `/ports/${run.apiPortId}/tags`;
  const { tags } = await cloud.get<{ tags: string[] }>("network", path);
  const [initNodeTagPrefix, completionTag] = restore
    ? [RESTORE_NODE_TAG_PREFIX, getRestoredTag(restore)]
    : [INIT_NODE_TAG_PREFIX, INITIALIZED_TAG];

  if (run.needsBootstrap && !tags.includes(completionTag)) {
    const backupKeys = await listBackupKeys(run);
    const encryptionKeys = [...keyring.encryptionKeys, ...backupKeys];
    await startInitNode({
      ...run,
      session: getSession(clusterId),
      onStatus: showStatus,
      cloud,
      files: {
        ...(await renderControlPlaneFiles({ ...run.secrets, keyring: { ...keyring, encryptionKeys } })),
        [`${HOST_CONFIG_DIRECTORY}/cluster.yaml`]: [configuration, KUBELET_CONFIGURATION].map(renderYaml).join("---\n"),
      },
      // A recorded init node that is not in `run.servers` was deleted, so another server may replace it.
      recorded: run.servers.find(({ serverId }) => tags.includes(initNodeTagPrefix + serverId)),
      record: ({ serverId }) => cloud.call("network", "PUT", `${path}/${initNodeTagPrefix}${serverId}`),
    });
    if (restore)
      await retryApiCall(run.access.server, "the removal of lost nodes", () => deleteLostNodes(kube, cloud, clusterId));
    // Only the init node has the backup's keys.
    if (backupKeys.length > 0) await rewriteSecrets(kube);
    await cloud.call("network", "PUT", path, {
      tags: [...new Set([...getGenerationTags({ tags }), INITIALIZED_TAG, completionTag])],
    });
    const session = getSession(clusterId).program;
    if (session) session.restoring = false;
  } else if (!restore && tags.some((tag) => tag.startsWith(RESTORED_TAG_PREFIX))) {
    // Once `restore` is unset, the same backup may be restored again later.
    await cloud.call("network", "PUT", path, { tags: [...getGenerationTags({ tags }), INITIALIZED_TAG] });
  } else if (!tags.includes(INITIALIZED_TAG)) {
    // The port is new.
    await cloud.call("network", "PUT", path, { tags: [...tags, INITIALIZED_TAG] });
  }

  // Control planes that join later read their settings, and the version, from here.
  const patch = { data: { ClusterConfiguration: renderYaml(configuration) } };
  await retryApiCall(run.access.server, "kubeadm's configuration", () =>
    kube.patch(`${SYSTEM_PATH}/configmaps/kubeadm-config`, patch),
  );
  if (caGenerations) {
    const bundle = joinCaCertificates(keyring.signingKeys);
    await retryApiCall(run.access.server, "the CA bundle", () => publishCaBundle(kube, bundle));
  }
}

export async function update(
  _: BootstrapProps,
  props: BootstrapProps,
  run: BootstrapEphemeralInputs,
): Promise<undefined> {
  await getSession(props.clusterId).runWithFailFast("the bootstrap", () => bootstrapCluster(props, run));
}

export async function create(props: BootstrapProps, run: BootstrapEphemeralInputs): Promise<{ id: string }> {
  await update(props, props, run);
  return { id: props.clusterId };
}
