/** The dispatcher's validation. A failed check throws an error whose message is the Push's failure reason. */
import type { Pod } from "kubernetes-types/core/v1.js";
import type { KubeObject } from "../../components/clients/kubernetes/client.ts";
import { AUTHOR_POLICY, PermanentPushError, type Push, type PushStatus } from "../../components/contracts/kubepush.ts";

/** API servers load policies once a second. */
const POLICY_DELAY_MS = 5000;
const AGENT_TIMEOUT_MS = 90_000;
const CONTAINER_ID_PREFIX = "containerd://";

const getCreationTime = (object: KubeObject | undefined): number =>
  Date.parse(object?.metadata?.creationTimestamp ?? "");

/** The time from which every Push's author is checked. NaN, failing every comparison, if an argument is missing. */
export const getPolicyEnforcementTime = (policy: KubeObject | undefined, binding: KubeObject | undefined): number =>
  Math.max(getCreationTime(policy), getCreationTime(binding)) + POLICY_DELAY_MS;

export function checkAdmitted(push: Push, enforcedSince: number): void {
  if (getCreationTime(push) >= enforcedSince) return;
  throw new PermanentPushError(
    `The admission policy ${AUTHOR_POLICY} was not in force when this Push was made. Create a new one.`,
  );
}

export function checkTimeouts(push: Push, now: number, timeoutSeconds: number): void {
  const age = now - getCreationTime(push);
  const { phase, node, agentKey } = push.status ?? {};
  if (age > timeoutSeconds * 1000)
    throw new PermanentPushError(`Not done after ${timeoutSeconds} s (kubepush.timeoutSeconds).`);
  if (phase === "Pending" && !agentKey && age > AGENT_TIMEOUT_MS) {
    throw new PermanentPushError(`The kubepush agent on node ${node} does not answer.`);
  }
}

function resolveContainerName({ spec }: Push, pod: Pod): string {
  const names = pod.spec?.containers.map(({ name }) => name) ?? [];
  const requested = spec.container ?? pod.metadata?.annotations?.["kubectl.kubernetes.io/default-container"];
  const name = requested ?? (names.length === 1 ? names[0] : undefined);
  if (!name)
    throw new PermanentPushError(
      `Pod ${spec.pod} has several containers. Set container to one of ${names.join(", ")}.`,
    );
  return name;
}

/** Binds the Push to one container ID, so that a later container with the same name is never pushed. */
export function assignPush(push: Push, pod: Pod | undefined): PushStatus {
  const subject = `Pod ${push.spec.pod}`;
  if (!pod) throw new PermanentPushError(`${subject} does not exist in namespace ${push.metadata.namespace}.`);
  if (getCreationTime(pod) > getCreationTime(push))
    throw new PermanentPushError(`${subject} is newer than this Push. Create a new one.`);
  if (pod.spec?.hostUsers === false) {
    throw new PermanentPushError(`${subject} has a user namespace, so its files would get the wrong owners.`);
  }
  const container = resolveContainerName(push, pod);
  const { containers = [], initContainers = [], ephemeralContainers = [], nodeName: node } = pod.spec ?? {};
  if (![...containers, ...initContainers, ...ephemeralContainers].some(({ name }) => name === container)) {
    throw new PermanentPushError(`${subject} has no container ${container}.`);
  }
  const { containerStatuses = [], initContainerStatuses = [], ephemeralContainerStatuses = [] } = pod.status ?? {};
  const statuses = [...containerStatuses, ...initContainerStatuses, ...ephemeralContainerStatuses];
  const { state, containerID } = statuses.find(({ name }) => name === container) ?? {};
  if (!node || !state?.running || !containerID?.startsWith(CONTAINER_ID_PREFIX)) {
    throw new PermanentPushError(`Container ${container} of pod ${push.spec.pod} is not running.`);
  }
  const message = `Waiting for the agent on node ${node}.`;
  return { phase: "Pending", message, node, container, containerID: containerID.slice(CONTAINER_ID_PREFIX.length) };
}
