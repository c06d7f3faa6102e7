import type { PodSpec } from "kubernetes-types/core/v1.js";
import type { Condition } from "kubernetes-types/meta/v1.js";
import type { KubeObject } from "../../components/clients/kubernetes/client.ts";
import type { VipAddress } from "../../components/contracts/traffic.ts";

/** The settings that the stack passes to the controller. */
export interface PoolSettings {
  readonly addresses: readonly VipAddress[];
  /** Such as `443/TCP`. */
  readonly open: readonly string[];
  /** How many nodes can run a claim's pods. */
  readonly nodes: number;
  /** The pod template for all claims. */
  readonly pod: PodSpec;
}

export interface LoadBalancer extends KubeObject {
  readonly spec: {
    readonly address: string;
    readonly fixedAddress: string;
    readonly service: { readonly namespace: string; readonly name: string; readonly uid: string };
    readonly claim?: string;
  };
  readonly status?: { readonly conditions?: Condition[] };
}

export interface Claim extends KubeObject {
  readonly spec: {
    readonly cpu: string | number;
    readonly memory: string | number;
    readonly replicas: number;
    readonly address?: string;
    readonly sourceRanges?: string[];
  };
  readonly status?: { readonly phase?: string; readonly conditions?: Condition[]; readonly [field: string]: unknown };
}

export interface ConditionState {
  readonly holds: boolean;
  readonly reason: string;
  readonly message: string;
}

export const buildFalseCondition = (reason: string, message: string): ConditionState => ({
  holds: false,
  reason,
  message,
});
