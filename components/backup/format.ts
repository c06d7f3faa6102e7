/**
 * A backup, format 1: a line of JSON, then the gzipped etcd snapshot under AES-256-GCM with its 16-byte tag at the end.
 * The line has `format`, `salt` and `manifest`; the manifest is encrypted the same way, as base64. scrypt derives both
 * keys from the passphrase and the salt. Each key is single-use, so the nonce is zero.
 */
import { createCipheriv, createDecipheriv, randomBytes, scryptSync } from "node:crypto";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { createGunzip, createGzip } from "node:zlib";

export const BACKUP_FORMAT = 1;

export interface BackupManifest {
  readonly created: string;
  readonly kubernetesVersion: string;
  /** The cluster's immutable settings, by key. */
  readonly fixed: Readonly<Record<string, string | number>>;
  /** The CAs, the service account key and the encryption key for Secrets, by path under kubeadm's PKI directory. */
  readonly pki: Readonly<Record<string, string>>;
}

export const PKI_FILE_NAMES = [
  ...["ca", "front-proxy-ca", "etcd/ca"].flatMap((name) => [`${name}.crt`, `${name}.key`]),
  "sa.pub",
  "sa.key",
  "encryption.yaml",
];

const CIPHER = "aes-256-gcm";
const NONCE = Buffer.alloc(12);
const TAG_BYTES = 16;
const MAX_HEADER_BYTES = 1024 * 1024;

type Chunks = AsyncIterable<Buffer> | Iterable<Buffer>;

function deriveKeys(passphrase: string, salt: Buffer): { manifest: Buffer; snapshot: Buffer } {
  const keyMaterial = scryptSync(passphrase.normalize(), salt, 64, { N: 2 ** 16, r: 8, p: 1, maxmem: 2 ** 27 });
  return { manifest: keyMaterial.subarray(0, 32), snapshot: keyMaterial.subarray(32) };
}

async function* encryptChunks(key: Buffer, plaintext: Chunks): AsyncGenerator<Buffer> {
  const cipher = createCipheriv(CIPHER, key, NONCE);
  for await (const chunk of plaintext) yield cipher.update(chunk);
  yield Buffer.concat([cipher.final(), cipher.getAuthTag()]);
}

/** What it yields may be trusted only once it has ended without an error. */
async function* decryptChunks(key: Buffer, encrypted: Chunks, errorMessage: string): AsyncGenerator<Buffer> {
  const decipher = createDecipheriv(CIPHER, key, NONCE, { authTagLength: TAG_BYTES });
  let trailer = Buffer.alloc(0);
  for await (const chunk of encrypted) {
    const data = Buffer.concat([trailer, chunk]);
    trailer = data.subarray(-TAG_BYTES);
    yield decipher.update(data.subarray(0, -TAG_BYTES));
  }
  try {
    decipher.setAuthTag(trailer).final();
  } catch {
    throw new Error(errorMessage);
  }
}

export async function* writeBackup(
  passphrase: string,
  manifest: BackupManifest,
  snapshot: Chunks,
): AsyncGenerator<Buffer> {
  const salt = randomBytes(16);
  const keys = deriveKeys(passphrase, salt);
  const encryptedManifest = await buffer(encryptChunks(keys.manifest, [Buffer.from(JSON.stringify(manifest))]));
  yield Buffer.from(
    `${JSON.stringify({ format: BACKUP_FORMAT, salt: salt.toString("base64"), manifest: encryptedManifest.toString("base64") })}\n`,
  );
  yield* encryptChunks(keys.snapshot, Readable.from(snapshot).compose(createGzip({ level: 3 })));
}

export interface OpenBackup {
  readonly manifest: BackupManifest;
  /** Fails, at its end at the latest, if the backup is damaged. */
  readonly snapshot: () => Readable;
}

export async function readBackup(passphrase: string, source: AsyncIterable<Buffer>): Promise<OpenBackup> {
  const chunks = source[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (!start.includes("\n") && start.length < MAX_HEADER_BYTES) {
    const { value, done } = await chunks.next();
    if (done) break;
    start = Buffer.concat([start, value]);
  }
  const end = start.indexOf("\n");
  if (end < 0 || !start.toString("latin1", 0, 10).startsWith('{"format":'))
    throw new Error("It is no backup of openstack-k8s.");
  const header = JSON.parse(start.toString("utf8", 0, end)) as { format: number; salt: string; manifest: string };
  if (header.format !== BACKUP_FORMAT)
    throw new Error(`A later release wrote it (format ${header.format}). Upgrade the package.`);

  const keys = deriveKeys(passphrase, Buffer.from(header.salt, "base64"));
  const manifest = await buffer(
    decryptChunks(keys.manifest, [Buffer.from(header.manifest, "base64")], "backup.passphrase does not open it."),
  );
  async function* readRemainingChunks(): AsyncGenerator<Buffer> {
    yield start.subarray(end + 1);
    yield* { [Symbol.asyncIterator]: () => chunks };
  }
  return {
    manifest: JSON.parse(manifest.toString()),
    snapshot: () =>
      Readable.from(decryptChunks(keys.snapshot, readRemainingChunks(), "The backup is damaged.")).compose(
        createGunzip(),
      ),
  };
}
