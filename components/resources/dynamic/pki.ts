import * as pulumi from "@pulumi/pulumi";
import { getRestoreSource } from "../../backup/open.ts";
import type { PkiSecrets } from "../../pki/cluster-keys.ts";
import type { ExistingStack } from "../../provider/input-validation.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import type { Spec } from "../../spec/schema.ts";

/** The cluster's identity: its id, CAs and keys. It is created once and never replaced. */
export class Pki extends DynamicResource<"Pki"> {
  declare readonly secrets: pulumi.Output<PkiSecrets>;
  declare readonly caCertificate: pulumi.Output<string>;
  declare readonly caCertHash: pulumi.Output<string>;

  constructor(
    name: string,
    spec: Spec,
    opts: pulumi.CustomResourceOptions,
    existing?: Promise<ExistingStack | undefined>,
  ) {
    const outputs = { secrets: undefined, caCertificate: undefined, caCertHash: undefined };
    super(
      "Pki",
      name,
      {
        ...outputs,
        run: pulumi.secret({ backup: getRestoreSource(spec), authority: spec.certificates.authority, existing }),
      },
      pulumi.mergeOptions(opts, { additionalSecretOutputs: ["secrets"], ...(spec.protect && { protect: true }) }),
    );
  }
}
