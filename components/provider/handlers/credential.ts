import { ADMIN_USER, getAdminSubject } from "../../pki/administrators.ts";
import { issueCertificate, type KeyPair } from "../../pki/certificates.ts";

export interface CredentialProps {
  readonly clusterId: string;
  readonly lifetimeSeconds: number;
  /** For a server's certificate. If omitted, the certificate is the administrator's. */
  readonly hosts?: readonly string[];
  /** The generation of the CA, unless that is 0. */
  readonly issuer?: number;
  /** The highest value that `rotation.kubeconfig` has had, unless that is 0. */
  readonly highestGeneration?: number;
}

export const update = async (
  _: CredentialProps,
  { clusterId, lifetimeSeconds, hosts, highestGeneration = 0 }: CredentialProps,
  run: { ca: KeyPair },
): Promise<{ pair: KeyPair }> => ({
  pair: await issueCertificate(
    run.ca,
    hosts ? { hosts } : getAdminSubject(clusterId, highestGeneration),
    lifetimeSeconds,
  ),
});

export const create = async (inputs: CredentialProps, run: { ca: KeyPair }): Promise<{ id: string; outs: object }> => ({
  id: inputs.hosts ? "server" : ADMIN_USER,
  outs: await update(inputs, inputs, run),
});
