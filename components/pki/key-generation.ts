import { generateKeyPairSync, randomBytes } from "node:crypto";
import { createCa, issueCertificate } from "./certificates.ts";
import type { ClusterKeys, PkiSecrets } from "./cluster-keys.ts";

const LIFETIME_SECONDS = 20 * 365 * 86_400;
const STACK_SUBJECT = { user: "openstack-k8s:stack", groups: ["system:masters"] };

export interface CustomCa {
  readonly certificate: string;
  readonly privateKey: string;
}

export const generateSecret = (): string => randomBytes(32).toString("base64");

export const generateClusterKeys = async (customCa: CustomCa | undefined): Promise<ClusterKeys> => ({
  ca: customCa
    ? { cert: customCa.certificate, key: customCa.privateKey }
    : await createCa("kubernetes", LIFETIME_SECONDS),
  frontProxyCa: await createCa("front-proxy-ca", LIFETIME_SECONDS),
  etcdCa: await createCa("etcd-ca", LIFETIME_SECONDS),
  serviceAccount: generateKeyPairSync("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  }),
  encryptionKey: generateSecret(),
});

/** Adds the secrets that only the stack has. */
export const addStackSecrets = async (keys: ClusterKeys): Promise<PkiSecrets> => ({
  ...keys,
  secret: generateSecret(),
  stack: await issueCertificate(keys.ca, STACK_SUBJECT, LIFETIME_SECONDS),
});
