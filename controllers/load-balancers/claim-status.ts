import type { Pod, Service } from "kubernetes-types/core/v1.js";
import { isConditionTrue } from "../../components/clients/kubernetes/client.ts";
import { observePod } from "../../components/clients/kubernetes/pods.ts";
import { ASSIGNED_CONDITION, type VipAddress } from "../../components/contracts/traffic.ts";
import { getClaimClassName } from "./claim-objects.ts";
import { buildFalseCondition, type Claim, type ConditionState } from "./types.ts";

/** The observed state of a claim. */
export interface ClaimState {
  readonly claim: Claim;
  readonly service: Service | undefined;
  readonly address: VipAddress | undefined;
  readonly pods: readonly Pod[];
  /** Whether an IngressClass that the claim does not own already has the claim's class name. */
  readonly classTaken: boolean;
}

export const countReadyPods = (pods: readonly Pod[]): number =>
  pods.filter(({ metadata, status }) => !metadata?.deletionTimestamp && isConditionTrue(status?.conditions)).length;

/** Returns why the claim cannot be serving, or `undefined` if only the address probe remains. */
export function getUnboundCondition({
  claim,
  service,
  address,
  pods,
  classTaken,
}: ClaimState): ConditionState | undefined {
  if (classTaken)
    return buildFalseCondition("ClassTaken", `Something else owns the IngressClass ${getClaimClassName(claim)}.`);
  const assigned = service?.status?.conditions?.find(({ type }) => type === ASSIGNED_CONDITION);
  if (assigned?.status === "False") return buildFalseCondition(assigned.reason, assigned.message);
  if (!address) return buildFalseCondition("AwaitingAddress", "It waits for an address of the pool.");
  if (countReadyPods(pods) > 0) return undefined;
  const persistentReason = pods.map(observePod).find((pod) => pod.isStuck || pod.isUnschedulable)?.notReadyReason;
  return persistentReason
    ? buildFalseCondition("PodsNotReady", persistentReason)
    : buildFalseCondition("Starting", "Its pods are starting.");
}

/** Returns the status fields that differ from the observed state. */
export function diffClaimStatus({ claim, address, pods }: ClaimState, { holds }: ConditionState): object {
  const desired = {
    phase: holds ? "Bound" : "Pending",
    address: address?.floating ?? null,
    loadBalancer: address?.name ?? null,
    ingressClassName: getClaimClassName(claim),
    readyReplicas: countReadyPods(pods),
  };
  return Object.fromEntries(Object.entries(desired).filter(([key, value]) => (claim.status?.[key] ?? null) !== value));
}
