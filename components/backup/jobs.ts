/** Reads the status of the backup Jobs. */
import type { Job } from "kubernetes-types/batch/v1.js";
import type { Pod } from "kubernetes-types/core/v1.js";
import { getObjectName, isConditionTrue, type Kubernetes } from "../clients/kubernetes/client.ts";
import { LABELS } from "../contracts/identifiers.ts";
import { SYSTEM_NAMESPACE, SYSTEM_PATH } from "../contracts/kubernetes.ts";

export const BACKUP_NAME = "backup";
export const BATCH_PATH = `/apis/batch/v1/namespaces/${SYSTEM_NAMESPACE}`;

export const hasFailed = (job: Job | undefined): boolean => isConditionTrue(job?.status?.conditions, "Failed");
export const isComplete = (job: Job | undefined): boolean => isConditionTrue(job?.status?.conditions, "Complete");

export const listJobPods = (kube: Kubernetes, job: string): Promise<Pod[]> =>
  kube.list(`${SYSTEM_PATH}/pods`, { labelSelector: `batch.kubernetes.io/job-name=${job}` });

export async function getJobFailureReason(kube: Kubernetes, job: Job): Promise<string> {
  const states = (await listJobPods(kube, getObjectName(job))).flatMap(({ status }) => status?.containerStatuses ?? []);
  const terminationMessage = states.map(({ state }) => state?.terminated?.message?.trim()).findLast(Boolean);
  return terminationMessage ?? job.status?.conditions?.at(-1)?.message ?? "no cause is known";
}

export interface ObservedBackups {
  /** Why the latest finished backup failed, if it did. */
  readonly backupFailure?: string | undefined;
  /** When the latest successful one completed. */
  readonly lastBackupAt?: string | undefined;
}

export async function discoverBackups(kube: Kubernetes): Promise<ObservedBackups> {
  const jobs = await kube.list<Job>(`${BATCH_PATH}/jobs`, { labelSelector: `${LABELS.addon}=${BACKUP_NAME}` });
  const getStartTime = (job: Job): string => job.metadata?.creationTimestamp ?? "";
  const finished = jobs
    .filter((job) => hasFailed(job) || isComplete(job))
    .sort((a, b) => getStartTime(a).localeCompare(getStartTime(b)));
  const [latest, lastBackupAt] = [finished.at(-1), finished.findLast(isComplete)?.status?.completionTime];
  if (!latest || !hasFailed(latest)) return { lastBackupAt };
  const backupFailure = `it started at ${getStartTime(latest)} and failed: ${await getJobFailureReason(kube, latest)}`;
  return { lastBackupAt, backupFailure };
}
