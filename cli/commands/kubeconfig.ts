/** Builds an administrator's kubeconfig from the state alone. */
import { X509Certificate } from "node:crypto";
import { parse } from "yaml";
import { getAdminSubject } from "../../components/pki/administrators.ts";
import { issueCertificate, type KeyPair } from "../../components/pki/certificates.ts";
import { renderKubeconfig } from "../../components/pki/kubeconfig.ts";
import { type OutputOptions, printResult, SECONDS_PER_UNIT } from "../output.ts";
import { type ClusterOptions, readCluster, type StoredCluster } from "../stack/stored-cluster.ts";

const MAX_TTL_DAYS = 365;

function parseTtlSeconds(text: string): number {
  const [, count, unit] = /^(\d+)([smhd])$/.exec(text) ?? [];
  const seconds = Number(count) * SECONDS_PER_UNIT[unit as keyof typeof SECONDS_PER_UNIT];
  if (seconds > 0 && seconds <= MAX_TTL_DAYS * SECONDS_PER_UNIT.d) return seconds;
  throw new Error(`--ttl is "${text}". Use a whole number and s, m, h or d, from 1s to ${MAX_TTL_DAYS}d, such as 8h.`);
}

/** The key pair of the `kubeconfig` output, unless that is missing or has expired. */
function findValidKeyPair(cluster: StoredCluster): KeyPair | undefined {
  const pair = cluster.find("Credential")?.outputs?.pair as KeyPair | undefined;
  return pair && new X509Certificate(pair.cert).validToDate.getTime() > Date.now() ? pair : undefined;
}

export async function runKubeconfig(options: ClusterOptions & OutputOptions & { ttl?: string }): Promise<void> {
  const ttlSeconds = options.ttl === undefined ? undefined : parseTtlSeconds(options.ttl);
  const cluster = await readCluster(options);
  const { server, ca } = cluster.apiAccess;
  const generation = Number(cluster.find("Revocation")?.outputs?.adminGeneration ?? 0);
  const subject = getAdminSubject(cluster.pki.clusterId, generation);
  const pair =
    (ttlSeconds === undefined && findValidKeyPair(cluster)) ||
    (await issueCertificate(cluster.signingKeys[0].ca, subject, ttlSeconds ?? SECONDS_PER_UNIT.d));
  const text = renderKubeconfig(cluster.immutableSettings.name, { server, ca, ...pair });
  printResult(parse(text), options, () => [text.trimEnd()]);
}
