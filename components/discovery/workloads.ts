/** The addons' Deployments and DaemonSets. */
import type { DaemonSet, Deployment } from "kubernetes-types/apps/v1.js";
import type { Pod } from "kubernetes-types/core/v1.js";
import type { Kubernetes } from "../clients/kubernetes/client.ts";
import { type ObservedPod, observePod } from "../clients/kubernetes/pods.ts";
import { LABELS } from "../contracts/identifiers.ts";
import { isRolledOut, type ObservedWorkload } from "../model/observed-cluster.ts";

type ReplicaCounts = Pick<
  ObservedWorkload,
  "kind" | "desiredCount" | "currentCount" | "updatedCount" | "availableCount"
>;

const countDeployment = ({ spec, status }: Deployment): ReplicaCounts => ({
  kind: "Deployment",
  desiredCount: spec?.replicas ?? 1,
  currentCount: status?.replicas ?? 0,
  updatedCount: status?.updatedReplicas ?? 0,
  availableCount: status?.availableReplicas ?? 0,
});

const countDaemonSet = ({ status }: DaemonSet): ReplicaCounts => ({
  kind: "DaemonSet",
  desiredCount: status?.desiredNumberScheduled ?? 0,
  currentCount: status?.currentNumberScheduled ?? 0,
  updatedCount: status?.updatedNumberScheduled ?? 0,
  availableCount: status?.numberReady ?? 0,
});

/** A Deployment's ReplicaSets have its name and a hash. */
function isOwnedBy({ metadata }: Pod, kind: ReplicaCounts["kind"], workload: DaemonSet | Deployment): boolean {
  const owner = metadata?.ownerReferences?.[0];
  if (metadata?.namespace !== workload.metadata?.namespace) return false;
  if (kind === "DaemonSet") return owner?.uid === workload.metadata?.uid;
  return owner?.name === `${workload.metadata?.name}-${metadata?.labels?.["pod-template-hash"]}`;
}

const isActive = ({ metadata, status }: Pod): boolean =>
  !metadata?.deletionTimestamp && status?.phase !== "Failed" && status?.phase !== "Succeeded";

export async function discoverWorkloads(kube: Kubernetes): Promise<ObservedWorkload[]> {
  const query = { labelSelector: LABELS.addon };
  const [deployments, daemonSets] = await Promise.all([
    kube.list<Deployment>("/apis/apps/v1/deployments", query),
    kube.list<DaemonSet>("/apis/apps/v1/daemonsets", query),
  ]);
  let allPods: Promise<Pod[]> | undefined;

  async function listPods(object: DaemonSet | Deployment, counts: ReplicaCounts): Promise<ObservedPod[]> {
    allPods ??= kube.list<Pod>("/api/v1/pods", query);
    const template = object.metadata?.annotations?.["deprecated.daemonset.template.generation"];
    const isUpdating = counts.kind === "DaemonSet" && counts.updatedCount < counts.desiredCount;
    return (await allPods)
      .filter((pod) => isActive(pod) && isOwnedBy(pod, counts.kind, object))
      .map((pod) => ({
        ...observePod(pod),
        isOutdated: isUpdating && pod.metadata?.labels?.["pod-template-generation"] !== template,
      }));
  }

  async function observeWorkload(object: DaemonSet | Deployment, counts: ReplicaCounts): Promise<ObservedWorkload> {
    const { namespace = "", name = "", labels, generation } = object.metadata ?? {};
    const workload = {
      ...counts,
      namespace,
      name,
      addon: labels?.[LABELS.addon] ?? "",
      usesHostNetwork: object.spec?.template.spec?.hostNetwork ?? false,
      isObserved: object.status?.observedGeneration === generation,
    };
    return { ...workload, pods: isRolledOut(workload) ? [] : await listPods(object, counts) };
  }

  return Promise.all([
    ...deployments.map((object) => observeWorkload(object, countDeployment(object))),
    ...daemonSets.map((object) => observeWorkload(object, countDaemonSet(object))),
  ]);
}
