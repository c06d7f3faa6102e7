import type { KubeAccess } from "../../clients/kubernetes/client.ts";
import { runBackupJob } from "../../operations/backup-job.ts";
import { getSession } from "../session.ts";

export interface BackupProps {
  readonly clusterId: string;
  /** The addon's fingerprint. New settings are verified by an immediate backup. */
  readonly settings: string;
  /** The control planes that exist after this run. The value changes before every rolling update. */
  readonly servers: string;
}

export interface BackupEphemeralInputs {
  readonly access: KubeAccess;
  readonly rolling: boolean;
  readonly timeoutSeconds: number;
}

export async function create({ clusterId }: BackupProps, run: BackupEphemeralInputs): Promise<{ id: string }> {
  const options = {
    trigger: "up",
    timeoutSeconds: run.timeoutSeconds,
    onPoll: () => getSession(clusterId).abortIfFailed(),
  } as const;
  await getSession(clusterId).runWithFailFast("the backup", () => runBackupJob(run.access, options));
  return { id: clusterId };
}

export async function update(olds: BackupProps, news: BackupProps, run: BackupEphemeralInputs): Promise<undefined> {
  if (run.rolling || olds.settings !== news.settings) await create(news, run);
}
