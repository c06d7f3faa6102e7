import { createECDH, createHmac, createPrivateKey, createPublicKey } from "node:crypto";

/** A server's bootstrap token. It is derived, so that the same server can still join after an interrupted run. */
export function deriveBootstrapToken(secret: string, nameSuffix: string): string {
  const digest = createHmac("sha256", secret).update(`token ${nameSuffix}`).digest("hex");
  const characters = BigInt(`0x${digest}`).toString(36).slice(-22);
  return `${characters.slice(0, 6)}.${characters.slice(6)}`;
}

export interface BootKey {
  /** PEM, for the user-data. */
  readonly privateKey: string;
  /** In the console log's format. */
  readonly publicKey: string;
}

/** With no console log to publish a server-generated key, the stack supplies one. Like a token, it is for one join. */
export function deriveBootKey(secret: string, nameSuffix: string): BootKey {
  const scalar = createHmac("sha256", secret).update(`boot key ${nameSuffix}`).digest();
  const curve = createECDH("prime256v1");
  curve.setPrivateKey(scalar);
  const point = curve.getPublicKey();
  const [d, x, y] = [scalar, point.subarray(1, 33), point.subarray(33)].map((part) => part.toString("base64url"));
  const key = createPrivateKey({ format: "jwk", key: { kty: "EC", crv: "P-256", d, x, y } });
  return {
    privateKey: key.export({ type: "pkcs8", format: "pem" }).toString(),
    publicKey: createPublicKey(key).export({ type: "spki", format: "der" }).toString("base64"),
  };
}
