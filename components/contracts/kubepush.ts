/** The Push resource, shared by the addon, the dispatcher and the agents. */
import type { ObjectMeta } from "kubernetes-types/meta/v1.js";

export const PUSH_API_GROUP = "openstack-k8s.io";
export const PUSH_API_VERSION = "v1alpha1";
export const PUSHES_PATH = `/apis/${PUSH_API_GROUP}/${PUSH_API_VERSION}/pushes`;
/** The admission policy that checks a Push's author, and its binding. */
export const AUTHOR_POLICY = `authors.pushes.${PUSH_API_GROUP}`;

export const PUSH_PHASES = ["Pending", "Committing", "Pushing", "Succeeded", "Failed"] as const;

export interface PushStatus {
  readonly phase?: (typeof PUSH_PHASES)[number];
  readonly message?: string;
  readonly digest?: string;
  readonly node?: string;
  readonly container?: string;
  readonly containerID?: string;
  /** Set by the agent when it claims the Push. */
  readonly agentKey?: string | null;
  /** The registry credentials that the Push needs, encrypted for `agentKey`. */
  readonly sealedLogin?: string | null;
  readonly completionTime?: string;
}

export interface Push {
  readonly metadata: ObjectMeta & Required<Pick<ObjectMeta, "name" | "namespace" | "uid" | "creationTimestamp">>;
  readonly spec: {
    readonly pod: string;
    readonly container?: string;
    readonly image: string;
    readonly pushSecrets?: readonly { readonly name: string }[];
    readonly pause: boolean;
    readonly plainHTTP: boolean;
  };
  readonly status?: PushStatus;
}

export const getPushPath = ({ metadata }: Push): string =>
  `/apis/${PUSH_API_GROUP}/${PUSH_API_VERSION}/namespaces/${metadata.namespace}/pushes/${metadata.name}`;

export const isFinished = ({ status }: Push): boolean => status?.phase === "Succeeded" || status?.phase === "Failed";

export const buildFinalStatus = (phase: "Succeeded" | "Failed", message: string): PushStatus => ({
  phase,
  message: message.slice(0, 1000),
  completionTime: new Date().toISOString(),
  agentKey: null,
  sealedLogin: null,
});

/** A non-retryable failure of a Push. */
export class PermanentPushError extends Error {}
