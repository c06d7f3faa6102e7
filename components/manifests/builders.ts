/** Builders for the Kubernetes objects of addons. */
import { hash } from "node:crypto";
import type { Container, EnvVar, PodSpec, Probe, SecurityContext, Toleration } from "kubernetes-types/core/v1.js";
import type { PolicyRule } from "kubernetes-types/rbac/v1.js";
import { LABELS } from "../contracts/identifiers.ts";
import { CONTROL_PLANE_TAINT, SYSTEM_NAMESPACE } from "../contracts/kubernetes.ts";

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
  };
  readonly [field: string]: unknown;
}

const RBAC_GROUP = "rbac.authorization.k8s.io";

export const buildPolicyRule = (group: string, resources: string[], ...verbs: string[]): PolicyRule => ({
  apiGroups: [group],
  resources,
  verbs,
});

export function buildClusterRoleBinding(name: string, role: string, accountNamespace = SYSTEM_NAMESPACE): Manifest {
  return {
    apiVersion: `${RBAC_GROUP}/v1`,
    kind: "ClusterRoleBinding",
    metadata: { name: `openstack-k8s:${name}` },
    roleRef: { apiGroup: RBAC_GROUP, kind: "ClusterRole", name: role },
    subjects: [{ kind: "ServiceAccount", name, namespace: accountNamespace }],
  };
}

export const buildServiceAccount = (name: string, namespace = SYSTEM_NAMESPACE): Manifest => ({
  apiVersion: "v1",
  kind: "ServiceAccount",
  metadata: { name, namespace },
});

/** A service account, bound to a ClusterRole with `rules`. */
export const buildClusterRbac = (
  name: string,
  rules: readonly PolicyRule[],
  namespace = SYSTEM_NAMESPACE,
): Manifest[] => [
  buildServiceAccount(name, namespace),
  { apiVersion: `${RBAC_GROUP}/v1`, kind: "ClusterRole", metadata: { name: `openstack-k8s:${name}` }, rules },
  buildClusterRoleBinding(name, `openstack-k8s:${name}`, namespace),
];

/** A Role with `rules` and its RoleBinding, for a service account in its own namespace. */
export const buildNamespacedRbac = (
  name: string,
  rules: readonly PolicyRule[],
  namespace = SYSTEM_NAMESPACE,
): Manifest[] => [
  { apiVersion: `${RBAC_GROUP}/v1`, kind: "Role", metadata: { name, namespace }, rules },
  {
    apiVersion: `${RBAC_GROUP}/v1`,
    kind: "RoleBinding",
    metadata: { name, namespace },
    roleRef: { apiGroup: RBAC_GROUP, kind: "Role", name },
    subjects: [{ kind: "ServiceAccount", name, namespace }],
  },
];

export const buildConfigMap = (
  name: string,
  data: Readonly<Record<string, string>>,
  namespace = SYSTEM_NAMESPACE,
): Manifest => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace },
  data,
});

export interface Workload {
  /** The name of the workload and its service account, and the value of its `k8s-app` label. */
  readonly name: string;
  readonly addon: string;
  readonly namespace?: string;
  readonly pod: PodSpec;
  /** Content that the pods read only at startup. A change restarts them. */
  readonly restartOn?: string;
}

export const buildSelector = (name: string): Record<string, string> => ({ "k8s-app": name });

function buildWorkload(
  kind: string,
  { name, addon, namespace = SYSTEM_NAMESPACE, pod, restartOn }: Workload,
  spec: object,
): Manifest {
  const annotations = restartOn && {
    "openstack-k8s.io/checksum": hash("sha256", restartOn),
  };
  // The stack reports a crashing container's last log lines.
  const containers = pod.containers.map((container) => ({
    terminationMessagePolicy: "FallbackToLogsOnError",
    ...container,
  }));
  const template = {
    metadata: { labels: { ...buildSelector(name), [LABELS.addon]: addon }, ...(annotations && { annotations }) },
    spec: { serviceAccountName: name, ...pod, containers },
  };
  return {
    apiVersion: "apps/v1",
    kind,
    metadata: { name, namespace },
    spec: { selector: { matchLabels: buildSelector(name) }, template, ...spec },
  };
}

export const buildDeployment = (settings: Workload, replicas: number): Manifest =>
  buildWorkload("Deployment", settings, {
    replicas,
    strategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 1, maxSurge: 1 } },
  });

/** A pod on every node, whatever its taints. */
export const buildDaemonSet = (settings: Workload): Manifest =>
  buildWorkload(
    "DaemonSet",
    {
      ...settings,
      pod: { priorityClassName: "system-node-critical", tolerations: [{ operator: "Exists" }], ...settings.pod },
    },
    { updateStrategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: "25%" } } },
  );

export const buildPodDisruptionBudget = (name: string, namespace = SYSTEM_NAMESPACE): Manifest => ({
  apiVersion: "policy/v1",
  kind: "PodDisruptionBudget",
  metadata: { name, namespace },
  spec: {
    maxUnavailable: 1,
    unhealthyPodEvictionPolicy: "AlwaysAllow",
    selector: { matchLabels: buildSelector(name) },
  },
});

/**
 * Spreads replicas across nodes. `minDomains` keeps the second replica Pending until a second node is Ready; without
 * it, all would start on the first.
 */
export const buildTopologySpread = (
  name: string,
  replicas: number,
  eligibleNodes: number,
): PodSpec["topologySpreadConstraints"] => [
  {
    topologyKey: "kubernetes.io/hostname",
    maxSkew: 1,
    minDomains: Math.max(1, Math.min(2, replicas, eligibleNodes)),
    whenUnsatisfiable: "DoNotSchedule",
    nodeTaintsPolicy: "Honor",
    labelSelector: { matchLabels: buildSelector(name) },
    matchLabelKeys: ["pod-template-hash"],
  },
];

export const CONTROL_PLANE_TOLERATION: Toleration = { ...CONTROL_PLANE_TAINT, operator: "Exists" };

export const UNPRIVILEGED_CONTEXT: SecurityContext = {
  runAsNonRoot: true,
  runAsUser: 65532,
  runAsGroup: 65532,
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ["ALL"] },
  seccompProfile: { type: "RuntimeDefault" },
};

export const NODE_NAME_ENV: EnvVar = { name: "NODE_NAME", valueFrom: { fieldRef: { fieldPath: "spec.nodeName" } } };

/** The container is Ready within 1 s of responding, and is restarted after 30 s of failed liveness probes. */
export const buildProbes = (
  httpGet: NonNullable<Probe["httpGet"]>,
  livenessHttpGet = httpGet,
): Pick<Container, "startupProbe" | "readinessProbe" | "livenessProbe"> => ({
  startupProbe: { httpGet, periodSeconds: 1, timeoutSeconds: 3, failureThreshold: 300 },
  readinessProbe: { httpGet, periodSeconds: 5, timeoutSeconds: 3 },
  livenessProbe: { httpGet: livenessHttpGet, periodSeconds: 10, timeoutSeconds: 5 },
});
