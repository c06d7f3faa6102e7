/** Where `backup` finds the bucket and the passphrase: the flags and the environment, else the stack. */
import type { BucketAccess } from "../components/backup/bucket.ts";
import { type Spec, settings as schemas } from "../components/spec/schema.ts";
import { readConfig, readDeployment, type StackConfig } from "./stack/pulumi.ts";
import { selectSettings } from "./stack/settings.ts";
import { type ClusterOptions, listClusters, type StoredCluster, selectCluster } from "./stack/stored-cluster.ts";

export interface BucketOptions extends ClusterOptions {
  readonly endpoint?: string;
  readonly bucket?: string;
  readonly region: string;
}

export interface BackupSettings extends BucketAccess {
  readonly passphrase?: string;
  /** The start of the names of this cluster's backups. */
  readonly prefix: string;
}

export const PASSPHRASE_VARIABLE = "OPENSTACK_K8S_BACKUP_PASSPHRASE";

export function requireVariable(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. With no stack to read, export it.`);
  return value;
}

function readFlags({ endpoint = "", bucket, region }: BucketOptions): BackupSettings {
  if (!/^https?:$/.test(URL.parse(endpoint)?.protocol ?? "")) {
    throw new Error(`--endpoint is "${endpoint}". Use a URL, such as https://s3.example.com.`);
  }
  if (!bucket) throw new Error("--bucket is not set. Pass it with --endpoint.");
  const [accessKeyId, secretAccessKey] = [
    requireVariable("AWS_ACCESS_KEY_ID"),
    requireVariable("AWS_SECRET_ACCESS_KEY"),
  ];
  return { endpoint: endpoint.replace(/\/+$/, ""), bucket, region, accessKeyId, secretAccessKey, prefix: "" };
}

function getConfiguredSettings(config: StackConfig): Pick<Spec, "backup" | "trustedCas"> {
  const given = selectSettings(config);
  const [backup, trustedCas] = [schemas.backup.safeParse(given.backup), schemas.trustedCas.safeParse(given.trustedCas)];
  if (backup.success && trustedCas.success) return { backup: backup.data, trustedCas: trustedCas.data };
  throw new Error(`The stack's ${backup.success ? "trustedCas" : "backup"} is invalid. \`check\` says why.`);
}

/** As the cluster's backup job has them, whichever program supplied them. */
export function findAppliedSettings(cluster: StoredCluster, config: StackConfig): BackupSettings | undefined {
  // The Kubernetes provider stores `stringData` as `data`.
  const data = cluster.find("Secret", "-kube-system-backup")?.inputs?.data as { BACKUP: string } | undefined;
  const applied = data && JSON.parse(Buffer.from(data.BACKUP, "base64").toString());
  return applied && { ...applied, trustedCas: getConfiguredSettings(config).trustedCas };
}

export async function resolveBackupSettings(options: BucketOptions): Promise<BackupSettings> {
  if (options.endpoint !== undefined || options.bucket !== undefined) return readFlags(options);
  const [deployment, config] = await Promise.all([readDeployment(options), readConfig(options)]).catch((error) => {
    throw new Error(`${error.message}\nWith no stack, pass --endpoint and --bucket.`);
  });
  const clusters = listClusters(deployment);
  const applied = clusters.length > 0 && findAppliedSettings(selectCluster(clusters, options), config);
  if (applied) return applied;
  // After a `destroy` the cluster's id is unknown, so every backup in the bucket is listed.
  const { backup, trustedCas } = getConfiguredSettings(config);
  if (!backup) throw new Error("The stack has no `backup` settings. Set them, or pass --endpoint and --bucket.");
  return { ...backup, trustedCas, prefix: "" };
}
