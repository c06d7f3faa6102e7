import { Bucket, getBackupTime } from "../backup/bucket.ts";
import { getRestoreSource, readManifest } from "../backup/open.ts";
import { hasStatus } from "../clients/http/request.ts";
import type { ObservedBackup } from "../model/observed-cloud.ts";
import type { Spec } from "../spec/schema.ts";

const MAX_NAMES_SHOWN = 5;

/** Opens the backup that `restore` names, as far as its manifest. */
export async function inspectRestoreBackup(spec: Spec): Promise<ObservedBackup> {
  const [{ name }, source] = [spec, getRestoreSource(spec)];
  if (!source) return { errorMessage: "Set backup too." };
  try {
    const { kubernetesVersion, fixed, pki } = await readManifest(source);
    return { kubernetesVersion, fixed, caCertificate: pki["ca.crt"] ?? "" };
  } catch (error) {
    if (!hasStatus(error, 404)) return { errorMessage: (error as Error).message };
    const names = (await new Bucket(source).list(`${name}-`).catch(() => [])).sort((a, b) =>
      getBackupTime(b).localeCompare(getBackupTime(a)),
    );
    return {
      errorMessage: `The bucket has no such backup. Its newest for ${name} are: ${names.slice(0, MAX_NAMES_SHOWN).join(", ") || "none"}.`,
    };
  }
}
