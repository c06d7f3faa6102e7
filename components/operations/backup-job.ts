import { randomBytes } from "node:crypto";
import type { CronJob, Job } from "kubernetes-types/batch/v1.js";
import { BACKUP_NAME, BATCH_PATH, getJobFailureReason, hasFailed, isComplete, listJobPods } from "../backup/jobs.ts";
import { ignoreStatus } from "../clients/http/request.ts";
import { type KubeAccess, Kubernetes } from "../clients/kubernetes/client.ts";
import { getPodNotReadyReason } from "../clients/kubernetes/pods.ts";
import { NonRetryableError, ReachabilityMonitor, waitUntil } from "../clients/polling.ts";

export interface BackupJobOptions {
  /** Part of the Job's name. */
  readonly trigger: "up" | "manual";
  readonly timeoutSeconds: number;
  /** May throw to end the wait. */
  readonly onPoll?: () => void;
}

/** Starts a Job from the backup's CronJob, and waits until it has completed. */
export async function runBackupJob(access: KubeAccess, options: BackupJobOptions): Promise<void> {
  const kube = new Kubernetes(access);
  const route = new ReachabilityMonitor(access.server);
  const name = `${BACKUP_NAME}-${options.trigger}-${randomBytes(3).toString("hex")}`;

  async function createJob(): Promise<string> {
    const { metadata, spec } = await kube.call<CronJob>("GET", `${BATCH_PATH}/cronjobs/${BACKUP_NAME}`);
    // With the CronJob as its owner, the Job is pruned and deleted like the scheduled ones.
    const owner = { apiVersion: "batch/v1", kind: "CronJob", name: BACKUP_NAME, uid: metadata?.uid, controller: true };
    const annotations = { "cronjob.kubernetes.io/instantiate": "manual" };
    const job = {
      metadata: { ...spec?.jobTemplate.metadata, name, annotations, ownerReferences: [owner] },
      spec: spec?.jobTemplate.spec,
    };
    await kube.call("POST", `${BATCH_PATH}/jobs`, job).catch(ignoreStatus(409));
    return "starting";
  }

  await waitUntil({ seconds: options.timeoutSeconds, subject: "a backup", intervalMs: 500 }, async () => {
    options.onPoll?.();
    const job = await route.trackCall(kube.get<Job>(`${BATCH_PATH}/jobs/${name}`));
    if (!job) return createJob();
    if (hasFailed(job)) throw new NonRetryableError(`The backup failed: ${await getJobFailureReason(kube, job)}`);
    return isComplete(job)
      ? undefined
      : ((await listJobPods(kube, name)).map(getPodNotReadyReason).findLast(Boolean) ?? "running");
  });
}
