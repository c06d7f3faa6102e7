import * as pulumi from "@pulumi/pulumi";
import type { KeyPair } from "../../pki/certificates.ts";
import type { CredentialProps } from "../../provider/handlers/credential.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import type { Inputs } from "../../pulumi/outputs.ts";
import type { Spec } from "../../spec/schema.ts";
import type { CurrentKeys } from "./keys.ts";
import type { Pki } from "./pki.ts";

interface Issuer {
  readonly pki: Pki;
  readonly keys: CurrentKeys;
}

/** A certificate from the cluster's active CA. Any `up` in the second half of its validity period renews it. */
class Certificate extends DynamicResource<"Credential"> {
  declare readonly pair: pulumi.Output<KeyPair>;

  constructor(name: string, { pki, keys }: Issuer, inputs: object, opts: pulumi.CustomResourceOptions) {
    const [issuer] = keys.caGenerations;
    const props = {
      ...(inputs as Inputs<CredentialProps>),
      ...(issuer > 0 && { issuer }),
      clusterId: pki.id,
      run: { ca: keys.active.ca },
      pair: undefined,
    };
    super("Credential", name, props, pulumi.mergeOptions(opts, { additionalSecretOutputs: ["pair"] }));
  }
}

/** The administrator's client certificate. */
export class Credential extends Certificate {
  /** It never decreases, so that a lower `rotation.kubeconfig` brings no revoked kubeconfig back. */
  declare readonly highestGeneration: pulumi.Output<number | undefined>;

  constructor(name: string, issuer: Issuer, { certificates, rotation }: Spec, opts: pulumi.CustomResourceOptions) {
    const inputs = {
      lifetimeSeconds: certificates.kubeconfigSeconds,
      highestGeneration: rotation.kubeconfig || undefined,
    };
    super(name, issuer, inputs, opts);
  }
}

export interface ServerCertificateArgs {
  /** DNS names and addresses. A change issues a new certificate. */
  readonly hosts: readonly pulumi.Input<string>[];
  readonly lifetimeSeconds: number;
}

/** A TLS server certificate, not valid for client authentication. */
export class ServerCertificate extends Certificate {
  constructor(name: string, issuer: Issuer, args: ServerCertificateArgs, opts: pulumi.CustomResourceOptions) {
    super(name, issuer, { ...args }, opts);
  }
}
