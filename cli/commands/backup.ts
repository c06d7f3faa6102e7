import { createReadStream, createWriteStream } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { Bucket, getBackupTime } from "../../components/backup/bucket.ts";
import { type BackupManifest, PKI_FILE_NAMES, readBackup } from "../../components/backup/format.ts";
import { verifySnapshot } from "../../components/backup/snapshot.ts";
import { hasStatus } from "../../components/clients/http/request.ts";
import { runBackupJob } from "../../components/operations/backup-job.ts";
import {
  type BackupSettings,
  type BucketOptions,
  findAppliedSettings,
  PASSPHRASE_VARIABLE,
  requireVariable,
  resolveBackupSettings,
} from "../backup-source.ts";
import { formatTable, type OutputOptions, printResult } from "../output.ts";
import { readConfig } from "../stack/pulumi.ts";
import { type ClusterOptions, readCluster } from "../stack/stored-cluster.ts";

interface SourceOptions extends BucketOptions, OutputOptions {
  readonly file?: string;
}

interface Summary extends Omit<BackupManifest, "pki"> {
  readonly name: string;
  readonly snapshotBytes: number;
}

/** The Job's own deadline. */
const CREATION_TIMEOUT_SECONDS = 1800;

async function listBackups(settings: BackupSettings): Promise<{ name: string; createdAt: string }[]> {
  const names = await new Bucket(settings).list(settings.prefix);
  const backups = names.map((name) => ({ name, createdAt: getBackupTime(name) }));
  return backups.sort((a, b) => a.createdAt.localeCompare(b.createdAt));
}

export async function runList(options: BucketOptions & OutputOptions): Promise<void> {
  printResult(await listBackups(await resolveBackupSettings(options)), options, (backups) =>
    formatTable([["NAME", "CREATED"], ...backups.map(({ name, createdAt }) => [name, createdAt])]),
  );
}

export async function runCreate(options: ClusterOptions & OutputOptions): Promise<void> {
  const [cluster, config] = await Promise.all([readCluster(options), readConfig(options)]);
  const settings = findAppliedSettings(cluster, config);
  if (!settings) throw new Error("Backups are not configured. Set `backup`, and run `pulumi up`.");
  await runBackupJob(cluster.apiAccess, { trigger: "manual", timeoutSeconds: CREATION_TIMEOUT_SECONDS });
  printResult((await listBackups(settings)).at(-1), options, (newest) => (newest ? [newest.name] : []));
}

async function openSource(
  requestedName: string | undefined,
  options: SourceOptions,
): Promise<{ name: string; stream: Readable; passphrase: string }> {
  if (options.file) {
    if (requestedName) throw new Error(`Pass either the name ${requestedName} or --file, not both.`);
    const passphrase = requireVariable(PASSPHRASE_VARIABLE);
    return { name: options.file, passphrase, stream: createReadStream(options.file) };
  }
  const settings = await resolveBackupSettings(options);
  const passphrase = process.env[PASSPHRASE_VARIABLE] || settings.passphrase || requireVariable(PASSPHRASE_VARIABLE);
  const name = requestedName ?? (await listBackups(settings)).at(-1)?.name;
  if (!name) throw new Error(`The bucket ${settings.bucket} has no backup of the cluster.`);
  const stream = await new Bucket(settings).read(name).catch((error: Error) => {
    throw hasStatus(error, 404)
      ? new Error(`The bucket ${settings.bucket} has no ${name}. See \`backup list\`.`)
      : error;
  });
  return { name, stream, passphrase };
}

/** Writes the snapshot to `sink`. What that received may be trusted only once this has returned. */
async function readVerified(
  requestedName: string | undefined,
  options: SourceOptions,
  openSink: () => Writable,
): Promise<{ summary: Summary; pki: BackupManifest["pki"] }> {
  const { name, stream, passphrase } = await openSource(requestedName, options);
  try {
    const { manifest, snapshot } = await readBackup(passphrase, stream);
    const { pki, ...rest } = manifest;
    const missingNames = PKI_FILE_NAMES.filter((file) => !pki[file]);
    if (missingNames.length > 0) throw new Error(`It lacks ${missingNames.join(", ")}.`);
    let snapshotBytes = 0;
    const counted = snapshot().map((chunk: Buffer) => {
      snapshotBytes += chunk.length;
      return chunk;
    });
    await pipeline(counted, verifySnapshot, openSink());
    return { summary: { name, ...rest, snapshotBytes }, pki };
  } catch (error) {
    throw new Error(`${name} cannot be read. ${(error as Error).message}`);
  } finally {
    stream.destroy();
  }
}

const describeBackup = ({ name, created, kubernetesVersion, snapshotBytes }: Summary): string =>
  `${name} is intact: taken at ${created} on Kubernetes ${kubernetesVersion}, ` +
  `with a snapshot of ${(snapshotBytes / 2 ** 20).toFixed(1)} MiB.`;

export async function runVerify(name: string | undefined, options: SourceOptions): Promise<void> {
  const { summary } = await readVerified(name, options, () => new Writable({ write: (_, __, done) => done() }));
  printResult(summary, options, () => [describeBackup(summary)]);
}

/** Leaves no directory behind if the backup is damaged. */
export async function runExtract(name: string | undefined, options: SourceOptions & { output: string }): Promise<void> {
  const { output } = options;
  await mkdir(output, { mode: 0o700 }).catch(({ code }: NodeJS.ErrnoException) => {
    throw new Error(
      `--output is "${output}", which cannot be created (${code}). Use a new name in a writable directory.`,
    );
  });
  try {
    const openSink = (): Writable => createWriteStream(join(output, "snapshot.db"), { mode: 0o600 });
    const { summary, pki } = await readVerified(name, options, openSink);
    for (const file of PKI_FILE_NAMES) {
      const path = join(output, "pki", file);
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      await writeFile(path, pki[file] ?? "", { mode: 0o600 });
    }
    printResult({ ...summary, output }, options, () => [
      describeBackup(summary),
      `${output} has snapshot.db and pki/.`,
    ]);
  } catch (error) {
    await rm(output, { recursive: true });
    throw error;
  }
}
