/** Finds registry credentials in a Secret and encrypts them for one agent, so agents need no access to Secrets. */
import * as crypto from "node:crypto";
import type { Secret } from "kubernetes-types/core/v1.js";
import { PermanentPushError } from "../../components/contracts/kubepush.ts";
import { type ImageReference, normalizeRegistry } from "../../components/util/image-reference.ts";

/** `USER:PASSWORD` in base64, as in HTTP Basic authentication. */
export type RegistryCredentials = string;

type AuthEntries = Record<string, { auth?: string; username?: string; password?: string } | null>;

const decodeBase64 = (text: string): Buffer => Buffer.from(text, "base64");

function parseAuthEntries({ metadata, data = {} }: Secret): AuthEntries {
  const { ".dockerconfigjson": modern, ".dockercfg": legacy } = data;
  try {
    const parsed = JSON.parse(decodeBase64(modern ?? legacy ?? "").toString());
    return { ...(modern ? parsed.auths : parsed) };
  } catch {
    // The parser's own message would quote the Secret.
    throw new PermanentPushError(
      `Secret ${metadata?.name} holds no logins. Make it with "kubectl create secret docker-registry".`,
    );
  }
}

/** `https://index.docker.io/v1/` becomes `docker.io/`, and `registry.example/team` becomes `registry.example/team/`. */
function normalizeAuthKey(key: string): string {
  const [host = "", ...path] = key.replace(/^https?:\/\//, "").split("/");
  const segments = path.filter((segment, index) => segment && !(index === 0 && /^v[12]$/.test(segment)));
  return [normalizeRegistry(host), ...segments, ""].join("/");
}

/** The entry with the longest matching path wins, and among equals the first. */
export function findRegistryCredentials(
  secrets: readonly Secret[],
  { registry, repository }: ImageReference,
): RegistryCredentials {
  const [best] = secrets
    .flatMap((secret) => Object.entries(parseAuthEntries(secret)))
    .map(([key, entry]) => ({ ...entry, prefix: normalizeAuthKey(key) }))
    .filter(({ prefix, auth, username }) => (auth || username) && `${registry}/${repository}/`.startsWith(prefix))
    .toSorted((a, b) => b.prefix.length - a.prefix.length);
  if (!best) throw new PermanentPushError(`No Secret in pushSecrets has credentials for ${registry}/${repository}.`);
  const pair = best.auth ? decodeBase64(String(best.auth)) : Buffer.from(`${best.username}:${best.password ?? ""}`);
  return pair.toString("base64");
}

const CIPHER = "aes-256-gcm";
/** A constant nonce is safe because each key encrypts only one message. */
const NONCE = Buffer.alloc(12);

export interface KeyPair {
  readonly publicKey: string;
  readonly privateKey: crypto.KeyObject;
}

export function generateX25519KeyPair(): KeyPair {
  const { publicKey, privateKey } = crypto.generateKeyPairSync("x25519");
  return { publicKey: publicKey.export({ type: "spki", format: "der" }).toString("base64"), privateKey };
}

function deriveSharedKey({ privateKey }: KeyPair, peer: string): Buffer {
  const publicKey = crypto.createPublicKey({ key: decodeBase64(peer), type: "spki", format: "der" });
  return crypto.hash("sha256", crypto.diffieHellman({ privateKey, publicKey }), "buffer");
}

export function encryptCredentials(credentials: RegistryCredentials, recipient: string): string {
  const sender = generateX25519KeyPair();
  const cipher = crypto.createCipheriv(CIPHER, deriveSharedKey(sender, recipient), NONCE);
  const body = Buffer.concat([cipher.update(credentials), cipher.final()]);
  return [sender.publicKey, body.toString("base64"), cipher.getAuthTag().toString("base64")].join(".");
}

export function decryptCredentials(encrypted: string, recipient: KeyPair): RegistryCredentials {
  const [sender = "", body = "", tag = ""] = encrypted.split(".");
  const cipher = crypto.createDecipheriv(CIPHER, deriveSharedKey(recipient, sender), NONCE, { authTagLength: 16 });
  return Buffer.concat([cipher.setAuthTag(decodeBase64(tag)).update(decodeBase64(body)), cipher.final()]).toString();
}
