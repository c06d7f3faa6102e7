/** Takes one backup on a control plane, uploads it, and prunes the oldest. */
import { createReadStream, createWriteStream, readFileSync, statSync } from "node:fs";
import { Agent } from "node:https";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { Bucket, type BucketAccess, formatBackupName } from "../../components/backup/bucket.ts";
import { type BackupManifest, PKI_FILE_NAMES, writeBackup } from "../../components/backup/format.ts";
import { sendForJson, sendRequest } from "../../components/clients/http/request.ts";
import { requireEnv } from "../runtime.ts";
import { getServerVersion } from "./version.ts";

export interface BackupJob extends BucketAccess, Pick<BackupManifest, "fixed"> {
  readonly passphrase: string;
  readonly prefix: string;
  readonly keep: number;
}

const ETCD_URL = "https://127.0.0.1:2379";
const SPOOL_PATH = "/spool/backup";

const readPkiFile = (name: string): string => readFileSync(`/pki/${name}`, "utf8");

/** Uses etcd's JSON gateway. As with etcdctl, the last chunk is the database's checksum. */
async function* streamSnapshot(): AsyncGenerator<Buffer> {
  const agent = new Agent({
    ca: readPkiFile("etcd/ca.crt"),
    cert: readPkiFile("etcd/healthcheck-client.crt"),
    key: readPkiFile("etcd/healthcheck-client.key"),
  });
  const requestOptions = { agent, timeout: 60_000 };
  // A linearizable read: after it, this member has every acknowledged write.
  await sendForJson(`${ETCD_URL}/v3/kv/range`, { ...requestOptions, method: "POST", body: '{"key":"AA=="}' });
  let size = 0;
  for await (const line of createInterface({
    input: await sendRequest(`${ETCD_URL}/v3/maintenance/snapshot`, { ...requestOptions, method: "POST", body: "{}" }),
  })) {
    const { result, error } = JSON.parse(line) as { result?: { blob?: string }; error?: { message: string } };
    if (error) throw new Error(`etcd: ${error.message}`);
    const chunk = Buffer.from(result?.blob ?? "", "base64");
    size += chunk.length;
    yield chunk;
  }
  if (size % 512 !== 32) throw new Error("etcd's snapshot ended before its checksum");
}

async function createBackup(): Promise<void> {
  const job: BackupJob = JSON.parse(requireEnv("BACKUP"));
  const now = new Date();
  const server = `https://${requireEnv("KUBERNETES_SERVICE_HOST")}:${requireEnv("KUBERNETES_SERVICE_PORT")}`;
  const manifest = {
    created: now.toISOString(),
    // The configured version may be newer than the cluster's: a backup is taken just before an upgrade.
    kubernetesVersion: await getServerVersion(server, readPkiFile("ca.crt")),
    fixed: job.fixed,
    pki: Object.fromEntries(PKI_FILE_NAMES.map((name) => [name, readPkiFile(name)])),
  };
  await pipeline(writeBackup(job.passphrase, manifest, streamSnapshot()), createWriteStream(SPOOL_PATH));

  const bucket = new Bucket(job);
  const name = formatBackupName(job.prefix, now);
  await bucket.write(name, () => createReadStream(SPOOL_PATH), statSync(SPOOL_PATH).size);
  console.log(`Stored ${name}`);
  for (const old of (await bucket.list(job.prefix)).slice(0, -job.keep)) if (old !== name) await bucket.delete(old);
}

createBackup().catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
