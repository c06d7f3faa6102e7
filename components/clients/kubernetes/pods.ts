import type { ContainerStateWaiting, ContainerStatus, Pod } from "kubernetes-types/core/v1.js";
import { getNamespacedName, getObjectName, isConditionTrue } from "./client.ts";

/** Container waiting reasons that seldom resolve without a change. */
const STUCK_REASON_PATTERN = /ImagePullBackOff|ErrImage|InvalidImageName|CrashLoopBackOff|CreateContainerConfigError/;
/** A registry's rate limit, which the kubelet's retries outlast. Only the message has the HTTP status. */
const THROTTLED_MESSAGE_PATTERN = /429 Too Many Requests|toomanyrequests/;

const isStuck = ({ reason = "", message = "" }: ContainerStateWaiting = {}): boolean =>
  STUCK_REASON_PATTERN.test(reason) && !THROTTLED_MESSAGE_PATTERN.test(message);

const findWaitingContainer = ({ status }: Pod): ContainerStatus | undefined =>
  [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].find(({ state }) => state?.waiting);

/** Why a pod is not Ready, or `undefined` if it is. */
export function getPodNotReadyReason(pod: Pod): string | undefined {
  if (isConditionTrue(pod.status?.conditions)) return undefined;
  const waiting = findWaitingContainer(pod);
  const falseCondition = pod.status?.conditions?.find(({ status }) => status === "False");
  const { reason = "starting", message } = waiting?.state?.waiting ?? falseCondition ?? {};
  const lastLines = waiting?.lastState?.terminated?.message?.trim().split("\n").slice(-6);
  const parts = [reason, lastLines?.map((line) => `\n    ${line.slice(0, 300)}`).join("") ?? message];
  return `pod ${getNamespacedName(pod)}: ${parts.filter(Boolean).join(": ")}`;
}

export const observePod = (pod: Pod): ObservedPod => ({
  namespace: pod.metadata?.namespace ?? "",
  name: getObjectName(pod),
  nodeName: pod.spec?.nodeName,
  notReadyReason: getPodNotReadyReason(pod),
  isStuck: isStuck(findWaitingContainer(pod)?.state?.waiting),
  isUnschedulable: pod.status?.conditions?.some(({ reason }) => reason === "Unschedulable") ?? false,
  isOutdated: false,
});

export interface ObservedPod {
  readonly namespace: string;
  readonly name: string;
  readonly nodeName: string | undefined;
  /** `undefined` if it is Ready. */
  readonly notReadyReason: string | undefined;
  /** Whether it is in a state that seldom ends without a change, such as CrashLoopBackOff. */
  readonly isStuck: boolean;
  readonly isUnschedulable: boolean;
  /** Whether its DaemonSet has a newer template. */
  readonly isOutdated: boolean;
}
