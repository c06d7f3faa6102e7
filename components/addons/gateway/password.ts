import { createHmac, hash } from "node:crypto";
import { encodeBase64, hashSync } from "bcryptjs";

/** Traefik checks the hash at every request: this is about 5 ms. */
const BCRYPT_COST = "06";

/** For a long random password, which cannot be brute-forced at any hash speed. */
export const hashWithSha1 = (password: string): string => `{SHA}${hash("sha1", password, "base64")}`;

/** For a user-chosen password. The salt comes from the cluster's secret, so each run gives the same hash. */
export function hashWithBcrypt(password: string, clusterSecret: string): string {
  const salt = createHmac("sha256", clusterSecret).update("gateway password salt").digest();
  return hashSync(password, `$2a$${BCRYPT_COST}$${encodeBase64(salt, 16)}`);
}

/** A pattern for the Base64 of `USER:PASSWORD`, whatever the password. Its last character holds bits of both. */
export function buildBasicAuthPattern(username: string): string {
  const prefix = Buffer.from(`${username}:`);
  const fixedLength = Math.floor((prefix.length * 8) / 6);
  const encodings = Array.from({ length: 256 }, (_, next) => Buffer.from([...prefix, next]).toString("base64"));
  const last = [...new Set(encodings.map((encoding) => encoding[fixedLength]))].join("");
  return `${prefix.toString("base64").slice(0, fixedLength).replaceAll("+", "\\+")}[${last}]`;
}
