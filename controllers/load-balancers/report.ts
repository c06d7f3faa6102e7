/** Conditions and events. */
import type { Condition } from "kubernetes-types/meta/v1.js";
import { hasStatus } from "../../components/clients/http/request.ts";
import { getNamespacedName, type KubeObject, type Kubernetes } from "../../components/clients/kubernetes/client.ts";
import { LOAD_BALANCER_NAMESPACE } from "../../components/contracts/traffic.ts";
import type { ConditionState } from "./types.ts";

export interface ObjectWithConditions extends KubeObject {
  readonly status?: { readonly conditions?: Condition[] };
}

export interface StatusUpdate {
  readonly apiVersion: string;
  readonly kind: string;
  readonly path: string;
  /** The condition's type. */
  readonly type: string;
  readonly decision: ConditionState;
  /** Other status fields to update. `null` removes a field. */
  readonly changes?: object;
}

const getTimestamp = (): string => new Date().toISOString().replace(/\.\d+/, "");

/** Reasons that indicate normal progress, and produce no Warning event. */
const PROGRESS_REASONS = ["Starting", "AwaitingAddress"];

async function recordEvent(
  kube: Kubernetes,
  object: ObjectWithConditions,
  { apiVersion, kind, decision }: StatusUpdate,
): Promise<void> {
  const { name, namespace, uid } = object.metadata ?? {};
  const { holds, reason, message } = decision;
  console.log(`${kind} ${getNamespacedName(object)}: ${reason}: ${message}`);
  const event = {
    metadata: { generateName: `${name}-` },
    involvedObject: { apiVersion, kind, name, namespace, uid },
    type: holds || PROGRESS_REASONS.includes(reason) ? "Normal" : "Warning",
    reason,
    message,
    source: { component: LOAD_BALANCER_NAMESPACE },
    count: 1,
    firstTimestamp: getTimestamp(),
    lastTimestamp: getTimestamp(),
  };
  // A terminating namespace rejects events, which must not block the reconcile.
  await kube.call("POST", `/api/v1/namespaces/${namespace ?? "default"}/events`, event).catch((error: Error) => {
    console.error(error.message);
  });
}

/** Writes the status, unless it is up to date. Returns false if `object` has changed since it was read. */
export async function updateStatus(
  kube: Kubernetes,
  object: ObjectWithConditions,
  update: StatusUpdate,
): Promise<boolean> {
  const { path, type, decision, changes = {} } = update;
  const { generation, resourceVersion } = object.metadata ?? {};
  const currentConditions = object.status?.conditions ?? [];
  const previous = currentConditions.find((condition) => condition.type === type);
  const { reason, message } = decision;
  const status = decision.holds ? "True" : "False";
  const isUnchanged =
    previous?.reason === reason && previous.message === message && previous.observedGeneration === generation;
  if (isUnchanged && Object.keys(changes).length === 0) return true;

  const lastTransitionTime = previous?.status === status ? previous.lastTransitionTime : getTimestamp();
  const condition = { type, status, reason, message, observedGeneration: generation, lastTransitionTime };
  const conditions = [...currentConditions.filter((other) => other !== previous), condition];
  try {
    await kube.patch(`${path}/status`, { metadata: { resourceVersion }, status: { ...changes, conditions } });
  } catch (error) {
    // The conflicting change triggers another reconcile.
    if (hasStatus(error, 404, 409)) return false;
    throw error;
  }
  if (previous?.reason !== reason) await recordEvent(kube, object, update);
  return true;
}

/** Runs `job` for every item, so that one failure blocks no other item, then throws the collected errors. */
export async function runAllSequentially<T>(items: readonly T[], job: (item: T) => Promise<unknown>): Promise<void> {
  const failures: string[] = [];
  for (const item of items) await job(item).catch((error: Error) => failures.push(error.message));
  if (failures.length > 0) throw new Error(failures.join("\n"));
}
