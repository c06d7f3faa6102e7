import type { ControlPlaneExpectations, ObservedCluster } from "../../model/observed-cluster.ts";

export type FindingKind =
  | "api-unreachable"
  | "api-lockout"
  | "address-missing"
  | "server-missing"
  | "server-stopped"
  | "server-errored"
  | "node-missing"
  | "node-not-ready"
  | "node-cordoned"
  | "static-pod"
  | "etcd"
  | "object-missing"
  | "workload"
  | "certificate"
  | "backup"
  | "unfinished";

export interface Finding {
  readonly kind: FindingKind;
  /** With an `error`, the API, etcd or an addon does not work, and `up` does not exit 0. */
  readonly severity: "error" | "warning";
  readonly subject: string;
  readonly cause: string;
  readonly remedy: string;
  /** Whether it is unlikely to resolve without intervention. */
  readonly isStuck?: boolean;
}

export interface ExpectedServer {
  /** Of the server and the Node. For a server that no longer exists, the node spec's id. */
  readonly name: string;
  readonly isControlPlane: boolean;
  /** Nova's, or `DELETED`. */
  readonly status: string;
  /** Whether this run replaces or removes it. */
  readonly isReplaced: boolean;
}

/** The expected state, derived from the settings. */
export interface HealthExpectations extends ControlPlaneExpectations {
  readonly servers: readonly ExpectedServer[];
  /** False while the user has yet to install a pod network. */
  readonly hasPodNetwork: boolean;
  /** The enabled addons. By default, all that the cluster has. */
  readonly addons?: readonly string[];
}

export interface HealthInput extends HealthExpectations {
  readonly cluster: ObservedCluster;
  /** In milliseconds since the epoch. */
  readonly now: number;
}

export const describeFinding = ({ subject, cause, remedy }: Finding): string =>
  `${subject}: ${cause.replace(/\.$/, "")}. ${remedy}`;
