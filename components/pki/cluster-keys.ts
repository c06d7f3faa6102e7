/** The keys of a cluster, and the files in which kubeadm expects them. */
import { hash, X509Certificate } from "node:crypto";
import { parse } from "yaml";
import { ENCRYPTION_FILE, HOST_PKI_DIRECTORY, SIGNING_CA_FILE } from "../contracts/host-paths.ts";
import { renderYaml } from "../util/yaml.ts";
import type { KeyPair } from "./certificates.ts";
import type { FileContents } from "./encryption.ts";

/** What `rotation.ca` rotates together. */
export interface SigningKeys {
  readonly ca: KeyPair;
  readonly frontProxyCa: KeyPair;
  readonly etcdCa: KeyPair;
  readonly serviceAccount: { readonly publicKey: string; readonly privateKey: string };
  /** Bootstrap tokens are derived from it, and revisions from that of generation 0. */
  readonly secret: string;
  /** The stack's own credential. It is valid as long as the CA: only the state stores it, with the CA's key. */
  readonly stack: KeyPair;
}

/** Generation 0 of every key. */
export interface PkiSecrets extends SigningKeys {
  /** Encrypts Secrets in etcd. */
  readonly encryptionKey: string;
}

export type ClusterKeys = Omit<PkiSecrets, "secret" | "stack">;

/** etcd stores the name beside each Secret. */
export interface EncryptionKey {
  readonly name: string;
  readonly secret: string;
}

/** The keys that a cluster trusts. The first of each list is the active one. */
export interface Keyring {
  readonly signingKeys: readonly [SigningKeys, ...SigningKeys[]];
  readonly encryptionKeys: readonly EncryptionKey[];
}

export const toEncryptionKey = (generation: number, secret: string): EncryptionKey => ({
  name: `key${generation + 1}`,
  secret,
});

export const toKeyring = (secrets: PkiSecrets): Keyring => ({
  signingKeys: [secrets],
  encryptionKeys: [toEncryptionKey(0, secrets.encryptionKey)],
});

export const joinCaCertificates = (signingKeys: readonly SigningKeys[]): string =>
  signingKeys.map(({ ca }) => ca.cert).join("");

/** The stack's credential from the active CA, with trust in all of `signingKeys`. */
export const getStackCredentials = (signingKeys: Keyring["signingKeys"]): KeyPair & { ca: string } => ({
  ca: joinCaCertificates(signingKeys),
  ...signingKeys[0].stack,
});

/** In the form that `kubeadm join` pins. */
export const hashCaCertificate = (certificate: string): string =>
  `sha256:${hash("sha256", new X509Certificate(certificate).publicKey.export({ type: "spki", format: "der" }))}`;

type PkiFiles = Readonly<Record<string, string>>;

export const parseEncryptionKeys = (files: PkiFiles): EncryptionKey[] =>
  parse(files["encryption.yaml"] ?? "").resources[0].providers[0].secretbox.keys;

/** The active keys in files that `renderPkiFiles` wrote, by path under the PKI directory. */
export function parsePkiFiles(files: PkiFiles): ClusterKeys {
  const getFirstPem = (name: string): string => files[name]?.split(/(?=-----BEGIN)/)[0] ?? "";
  const getKeyPair = (name: string): KeyPair => ({ cert: getFirstPem(`${name}.crt`), key: getFirstPem(`${name}.key`) });
  return {
    ca: getKeyPair("ca"),
    frontProxyCa: getKeyPair("front-proxy-ca"),
    etcdCa: getKeyPair("etcd/ca"),
    serviceAccount: { publicKey: getFirstPem("sa.pub"), privateKey: getFirstPem("sa.key") },
    encryptionKey: parseEncryptionKeys(files)[0]?.secret ?? "",
  };
}

const CA_FILE_NAMES = { ca: "ca", frontProxyCa: "front-proxy-ca", etcdCa: "etcd/ca" } as const;

/** The files that every control plane needs, by the paths that kubeadm reads. It signs with a bundle's first CA. */
export function renderPkiFiles({ signingKeys, encryptionKeys }: Keyring): FileContents {
  const [active] = signingKeys;
  const caFiles = (Object.keys(CA_FILE_NAMES) as (keyof typeof CA_FILE_NAMES)[]).flatMap((key) => [
    [`${HOST_PKI_DIRECTORY}/${CA_FILE_NAMES[key]}.crt`, signingKeys.map((keys) => keys[key].cert).join("")],
    [`${HOST_PKI_DIRECTORY}/${CA_FILE_NAMES[key]}.key`, active[key].key],
  ]);
  return {
    ...Object.fromEntries(caFiles),
    [SIGNING_CA_FILE]: active.ca.cert,
    [`${HOST_PKI_DIRECTORY}/sa.pub`]: signingKeys.map(({ serviceAccount }) => serviceAccount.publicKey).join(""),
    [`${HOST_PKI_DIRECTORY}/sa.key`]: active.serviceAccount.privateKey,
    [ENCRYPTION_FILE]: renderYaml({
      apiVersion: "apiserver.config.k8s.io/v1",
      kind: "EncryptionConfiguration",
      resources: [{ resources: ["secrets"], providers: [{ secretbox: { keys: encryptionKeys } }] }],
    }),
  };
}
