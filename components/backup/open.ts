import type { Spec } from "../spec/schema.ts";
import { Bucket, type BucketAccess } from "./bucket.ts";
import { type BackupManifest, type OpenBackup, readBackup } from "./format.ts";

/** A backup's name, with the credentials and passphrase to read it. */
export interface BackupSource extends BucketAccess {
  readonly passphrase: string;
  readonly name: string;
}

export async function withBackup<T>(source: BackupSource, use: (backup: OpenBackup) => Promise<T> | T): Promise<T> {
  const response = await new Bucket(source).read(source.name);
  try {
    return await use(await readBackup(source.passphrase, response));
  } finally {
    response.destroy();
  }
}

export const readManifest = (source: BackupSource): Promise<BackupManifest> =>
  withBackup(source, ({ manifest }) => manifest);

/** The backup that the settings name for a restore. */
export const getRestoreSource = ({ backup, restore, trustedCas }: Spec): BackupSource | undefined =>
  backup && restore ? { ...backup, trustedCas, name: restore } : undefined;
