/** One generation of a cluster's keys. It is created once, and deleted when a rotation has retired it. */
import type { KeyKind } from "../../model/rotation.ts";
import type { PkiSecrets } from "../../pki/cluster-keys.ts";
import { addStackSecrets, type CustomCa, generateClusterKeys } from "../../pki/key-generation.ts";

export interface KeysProps {
  readonly clusterId: string;
  readonly kind: KeyKind;
  readonly generation: number;
}

export interface KeysEphemeralInputs {
  /** For a cluster that is not initialized yet: the Pki resource's keys, which may be a backup's. */
  readonly initial?: PkiSecrets;
  readonly authority?: CustomCa | undefined;
  /** Whether a server has these keys. */
  readonly isDeployed: boolean;
}

interface Outputs {
  readonly secrets: Partial<PkiSecrets>;
}

export async function create(
  { kind, generation }: KeysProps,
  run: KeysEphemeralInputs,
): Promise<{ id: string; outs: Outputs }> {
  const { encryptionKey, ...signingKeys } =
    run.initial ?? (await addStackSecrets(await generateClusterKeys(run.authority)));
  return { id: `${kind}-${generation}`, outs: { secrets: kind === "ca" ? signingKeys : { encryptionKey } } };
}

export const update = async ({ secrets }: Outputs): Promise<Outputs> => ({ secrets });
