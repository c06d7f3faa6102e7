/** Names that Kubernetes and kubeadm define. */

export const SYSTEM_NAMESPACE = "kube-system";
export const SYSTEM_PATH = `/api/v1/namespaces/${SYSTEM_NAMESPACE}`;

export const CONTROL_PLANE_TAINT = { key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" } as const;

/** For client-go, which otherwise takes 30 s to detect that its watches are connected to a dead server. */
export const HTTP2_HEALTH_CHECK_ENV = {
  HTTP2_READ_IDLE_TIMEOUT_SECONDS: "3",
  HTTP2_PING_TIMEOUT_SECONDS: "10",
} as const;
