/** Connections to the cloud, which trust what the OpenStack provider trusts. */
import type { Agent } from "node:http";
import { createSecureContext, type SecureContext } from "node:tls";
import { isLoopback } from "../http/proxy.ts";
import { createHttpAgent, isUntrusted, listTrustedCas } from "../http/request.ts";
import type { CloudAccess } from "./client.ts";
import { AccessError } from "./endpoints.ts";

type Tls = CloudAccess["tls"];

const CA_HINT =
  "Name the cloud's CA in `cacert` of clouds.yaml, OS_CACERT or openstack:cacertFile; the last of these wins.";

const secureContexts = new Map<string, SecureContext>();

/** Go trusts the system's store, which Node.js omits, and accepts any configured certificate as a trust anchor. */
function getSecureContext({ ca, cert, key }: Tls): SecureContext {
  return secureContexts.getOrInsertComputed(JSON.stringify([ca, cert, key]), () =>
    createSecureContext({
      ca: ca ?? listTrustedCas(),
      allowPartialTrustChain: true,
      ...(cert && key && { cert, key }),
    }),
  );
}

export const createCloudAgent = (url: string, tls: Tls): Agent =>
  createHttpAgent(url, {
    ...(url.startsWith("https:") && {
      secureContext: getSecureContext(tls),
      rejectUnauthorized: tls.rejectUnauthorized,
    }),
    ...(isLoopback(url) && { proxyEnv: {} }),
  });

/** For `catch`: adds the host and a hint to a certificate verification error. */
export const explainTlsError =
  (url: string) =>
  (error: Error): never => {
    if (!isUntrusted(error)) throw error;
    throw new AccessError(`The certificate of ${new URL(url).host} is not trusted: ${error.message}. ${CA_HINT}`);
  };
