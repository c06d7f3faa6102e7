/** What a control plane receives encrypted, and never in its user-data. */
import { ADMIN_USER, CONTROL_PLANE_GROUP, KUBEADM_ADMIN_GROUP } from "./administrators.ts";
import { issueCertificate } from "./certificates.ts";
import { joinCaCertificates, type Keyring, renderPkiFiles } from "./cluster-keys.ts";
import type { FileContents } from "./encryption.ts";
import { renderKubeconfig } from "./kubeconfig.ts";

export interface ControlPlaneSecrets {
  readonly keyring: Keyring;
  readonly clusterName: string;
  /** The URL at which nodes reach the API. */
  readonly server: string;
  readonly lifetimeSeconds: number;
  /** The API server's `files`, by path. They may hold credentials. */
  readonly files: FileContents;
}

export interface NodeIdentity {
  readonly name: string;
  readonly address: string;
}

/**
 * During a rotation, the controller manager that leads may still sign with the old CA, and the next phase could then
 * not reach this node's etcd pod. The kubelet serves with these files until its first renewal.
 */
async function renderKubeletServingFiles(
  { keyring, lifetimeSeconds }: ControlPlaneSecrets,
  { name, address }: NodeIdentity,
): Promise<FileContents> {
  const subject = { user: `system:node:${name}`, groups: ["system:nodes"], hosts: [name, address] };
  const { cert, key } = await issueCertificate(keyring.signingKeys[0].ca, subject, lifetimeSeconds);
  return { "/var/lib/kubelet/pki/kubelet-server.crt": cert, "/var/lib/kubelet/pki/kubelet-server.key": key };
}

export async function renderControlPlaneFiles(
  secrets: ControlPlaneSecrets,
  node?: NodeIdentity,
): Promise<FileContents> {
  const { keyring, clusterName, server, lifetimeSeconds, files } = secrets;
  // kubeadm keeps an admin.conf that exists. Its own would lose its rights with `rotation.kubeconfig`.
  const subject = { user: ADMIN_USER, groups: [KUBEADM_ADMIN_GROUP, CONTROL_PLANE_GROUP] };
  const admin = await issueCertificate(keyring.signingKeys[0].ca, subject, lifetimeSeconds);
  const ca = joinCaCertificates(keyring.signingKeys);
  return {
    ...renderPkiFiles(keyring),
    "/etc/kubernetes/admin.conf": renderKubeconfig(clusterName, { server, ca, ...admin }, ADMIN_USER),
    ...(node && keyring.signingKeys.length > 1 && (await renderKubeletServingFiles(secrets, node))),
    ...files,
  };
}
