import { createCipheriv, createPublicKey, diffieHellman, generateKeyPairSync, hash } from "node:crypto";

export type FileContents = Readonly<Record<string, string | Buffer>>;

/**
 * Encrypts files, by path, for the server that printed `bootKey` on its console; `decrypt_files` in control-plane.sh decrypts
 * them with the openssl command alone. The key is single-use, so the counter starts at zero. Mutual TLS or RBAC, not
 * the encryption, authenticates the sender.
 */
export function encryptFiles(files: FileContents, bootKey: string): string {
  const publicKey = createPublicKey({ key: Buffer.from(bootKey, "base64"), type: "spki", format: "der" });
  const sender = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const key = hash("sha256", diffieHellman({ privateKey: sender.privateKey, publicKey }), "buffer");
  const cipher = createCipheriv("aes-256-ctr", key, Buffer.alloc(16));
  const plaintextLines = Object.entries(files).map(
    ([path, content]) => `${path} ${Buffer.from(content).toString("base64")}\n`,
  );
  const parts = [sender.publicKey.export({ type: "spki", format: "der" }), cipher.update(plaintextLines.join(""))];
  return parts.map((part) => `${part.toString("base64")}\n`).join("");
}
