/** The stack's side of `scripts/listener.py`. */

import type { X509Certificate } from "node:crypto";
import type { Readable } from "node:stream";
import type { TLSSocket } from "node:tls";
import { createHttpAgent, openRequest, sendRequest } from "../clients/http/request.ts";
import type { KubeAccess } from "../clients/kubernetes/client.ts";

/** The certificate of the peer at the API address. Nothing is trusted yet, and nothing secret is sent. */
export async function fetchPeerCertificate({ server, cert, key }: KubeAccess): Promise<X509Certificate> {
  const agent = createHttpAgent(server, {
    cert,
    key,
    rejectUnauthorized: false,
    keepAlive: false,
    maxCachedSessions: 0,
  });
  const response = await openRequest(server, { agent, timeout: 2000 });
  const certificate = (response.socket as TLSSocket).getPeerX509Certificate();
  response.destroy();
  if (!certificate) throw new Error(`${server} showed no certificate`);
  return certificate;
}

export const exportPublicKey = (certificate: X509Certificate): string =>
  certificate.publicKey.export({ type: "spki", format: "der" }).toString("base64");

/** Only a peer with the private key of `listener` completes the handshake. */
async function sendToListener(
  { server, cert, key }: KubeAccess,
  listener: X509Certificate,
  method: string,
  body: string | Readable,
): Promise<void> {
  const agent = createHttpAgent(server, {
    cert,
    key,
    ca: listener.toString(),
    checkServerIdentity: () => undefined,
    keepAlive: false,
  });
  (await sendRequest(server, { method, agent, body, timeout: 60_000 })).resume();
}

export const sendSnapshot = (access: KubeAccess, listener: X509Certificate, snapshot: Readable): Promise<void> =>
  sendToListener(access, listener, "POST", snapshot);

/** Receipt of the PKI starts the cluster's bootstrap. */
export const sendPki = (access: KubeAccess, listener: X509Certificate, encryptedPki: string): Promise<void> =>
  sendToListener(access, listener, "PUT", encryptedPki);
