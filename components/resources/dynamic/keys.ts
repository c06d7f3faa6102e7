import * as pulumi from "@pulumi/pulumi";
import { isClusterInitialized } from "../../model/node-state.ts";
import type { ObservedCloud } from "../../model/observed-cloud.ts";
import {
  type Generations,
  getKeysResourceSuffix,
  getRotations,
  type KeyKind,
  listServingGenerations,
} from "../../model/rotation.ts";
import {
  getStackCredentials,
  joinCaCertificates,
  type Keyring,
  type PkiSecrets,
  type SigningKeys,
  toEncryptionKey,
} from "../../pki/cluster-keys.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import type { Spec } from "../../spec/schema.ts";
import type { Pki } from "./pki.ts";

/** The keys that the cluster has after this run. */
export interface CurrentKeys {
  readonly caGenerations: Generations;
  readonly keyring: pulumi.Output<Keyring>;
  /** A preview knows these two even while it does not know a new generation. */
  readonly active: pulumi.Output<SigningKeys>;
  readonly stackCredentials: pulumi.Output<ReturnType<typeof getStackCredentials>>;
  /** The certificates of all trusted CAs. */
  readonly caBundle: pulumi.Output<string>;
}

/** Declares a resource for each generation after the first that the cluster trusts. */
export function declareKeys(
  name: string,
  { spec, pki, cloud }: { readonly spec: Spec; readonly pki: Pki; readonly cloud: ObservedCloud },
  parent: pulumi.Resource,
): CurrentKeys {
  const rotations = getRotations(spec, cloud);

  function declareGeneration(kind: KeyKind, generation: number): pulumi.Output<PkiSecrets> {
    if (generation === 0) return pki.secrets;
    const { generations, isDeployed } = rotations[kind];
    const run = pulumi.secret({
      ...(!isClusterInitialized(cloud) && { initial: pki.secrets }),
      authority: spec.certificates.authority,
      isDeployed: isDeployed || generation < Math.max(...generations),
    });
    const props = { clusterId: pki.id, kind, generation, run, secrets: undefined };
    const options = { parent, additionalSecretOutputs: ["secrets"] };
    return new DynamicResource("Keys", name + getKeysResourceSuffix(kind, generation), props, options).getOutput(
      "secrets",
    );
  }

  const caGenerations = rotations.ca.generations;
  const byGeneration = new Map(caGenerations.map((generation) => [generation, declareGeneration("ca", generation)]));
  const selectSigningKeys = (generations: Generations) =>
    pulumi.all(generations.map((one) => byGeneration.get(one))) as unknown as pulumi.Output<Keyring["signingKeys"]>;
  const encryptionKeys = rotations.encryptionKey.generations.map((generation) =>
    declareGeneration("encryptionKey", generation).apply(({ encryptionKey }) =>
      toEncryptionKey(generation, encryptionKey),
    ),
  );
  const [signingKeys, servingKeys] = [
    selectSigningKeys(caGenerations),
    selectSigningKeys(listServingGenerations(caGenerations)),
  ];
  return {
    caGenerations,
    keyring: pulumi.output({ signingKeys, encryptionKeys }) as pulumi.Output<Keyring>,
    active: servingKeys.apply(([active]) => active),
    stackCredentials: servingKeys.apply(getStackCredentials),
    caBundle: pulumi.unsecret(signingKeys.apply(joinCaCertificates)),
  };
}
