import { randomBytes } from "node:crypto";
import { type BackupSource, readManifest } from "../../backup/open.ts";
import { hashCaCertificate, type PkiSecrets, parsePkiFiles } from "../../pki/cluster-keys.ts";
import { addStackSecrets, type CustomCa, generateClusterKeys } from "../../pki/key-generation.ts";

interface Outputs {
  readonly secrets: PkiSecrets;
  readonly caCertificate: string;
  readonly caCertHash: string;
}

interface PkiEphemeralInputs {
  readonly backup?: BackupSource;
  readonly authority?: CustomCa;
}

/** A new stack that restores a backup reuses that cluster's keys. */
export async function create(_: unknown, run?: PkiEphemeralInputs): Promise<{ id: string; outs: Outputs }> {
  const secrets = await addStackSecrets(
    run?.backup ? parsePkiFiles((await readManifest(run.backup)).pki) : await generateClusterKeys(run?.authority),
  );
  const outs = { secrets, caCertificate: secrets.ca.cert, caCertHash: hashCaCertificate(secrets.ca.cert) };
  return { id: randomBytes(8).toString("hex"), outs };
}

export const update = async ({ secrets, caCertificate, caCertHash }: Outputs): Promise<Outputs> => ({
  secrets,
  caCertificate,
  caCertHash,
});
