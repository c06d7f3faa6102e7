import type * as pulumi from "@pulumi/pulumi";
import { SYSTEM_NAMESPACE } from "../../contracts/kubernetes.ts";
import * as m from "../../manifests/builders.ts";
import type { KeyPair } from "../../pki/certificates.ts";
import type { Spec } from "../../spec/schema.ts";
import { attachSecret, buildClusterIpService, buildPodPlacement } from "../gateway/workloads.ts";

const NAME = "metrics-server";
const PORT = 10250;
const RBAC_GROUP = "rbac.authorization.k8s.io";

/** The name by which the API server verifies it. */
export const METRICS_HOST = `${NAME}.${SYSTEM_NAMESPACE}.svc`;

const RBAC_MANIFESTS: m.Manifest[] = [
  ...m.buildClusterRbac(NAME, [
    m.buildPolicyRule("", ["nodes/metrics"], "get"),
    m.buildPolicyRule("", ["nodes", "pods"], "get", "list", "watch"),
    m.buildPolicyRule("authentication.k8s.io", ["tokenreviews"], "create"),
    m.buildPolicyRule("authorization.k8s.io", ["subjectaccessreviews"], "create"),
  ]),
  ...m.buildNamespacedRbac(NAME, [
    {
      ...m.buildPolicyRule("", ["configmaps"], "get", "list", "watch"),
      resourceNames: ["extension-apiserver-authentication"],
    },
  ]),
  {
    apiVersion: `${RBAC_GROUP}/v1`,
    kind: "ClusterRole",
    metadata: { name: "openstack-k8s:metrics-reader", labels: { [`${RBAC_GROUP}/aggregate-to-view`]: "true" } },
    rules: [m.buildPolicyRule("metrics.k8s.io", ["nodes", "pods"], "get", "list", "watch")],
  },
];

/** metrics-server. It verifies the kubelets and the API server verifies it, all by the cluster's CA. */
export function buildMetricsServerManifests(
  spec: Spec,
  keyPair: pulumi.Output<KeyPair>,
  ca: pulumi.Output<string>,
): m.Manifest[] {
  const { image, replicas, requests } = spec.addons.monitoring;
  const container = {
    name: NAME,
    image,
    args: [
      `--secure-port=${PORT}`,
      "--tls-cert-file=/etc/tls/tls.crt",
      "--tls-private-key-file=/etc/tls/tls.key",
      "--kubelet-preferred-address-types=InternalIP",
      "--kubelet-use-node-status-port",
      "--metric-resolution=15s",
    ],
    ports: [{ name: "https", containerPort: PORT }],
    resources: { requests },
    securityContext: m.UNPRIVILEGED_CONTEXT,
    ...m.buildProbes({ scheme: "HTTPS", port: PORT, path: "/readyz" }, { scheme: "HTTPS", port: PORT, path: "/livez" }),
    volumeMounts: [{ name: "tls", mountPath: "/etc/tls", readOnly: true }],
  };
  const pod = {
    ...buildPodPlacement(spec, NAME, replicas),
    priorityClassName: "system-cluster-critical",
    containers: [container],
    volumes: [{ name: "tls", secret: { secretName: NAME } }],
  };
  const deployment = m.buildDeployment({ name: NAME, addon: "monitoring", pod }, replicas);
  // A new pod has no metrics for 30 s, so the old one stays until then.
  const strategy = { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } };
  const files = keyPair.apply(({ cert, key }): Record<string, string> => ({ "tls.crt": cert, "tls.key": key }));
  return [
    ...RBAC_MANIFESTS,
    buildClusterIpService(NAME, 443, PORT),
    ...(replicas > 1 ? [m.buildPodDisruptionBudget(NAME)] : []),
    ...attachSecret({ ...deployment, spec: { ...(deployment.spec as object), strategy } }, files),
    {
      apiVersion: "apiregistration.k8s.io/v1",
      kind: "APIService",
      metadata: { name: "v1beta1.metrics.k8s.io" },
      spec: {
        group: "metrics.k8s.io",
        version: "v1beta1",
        groupPriorityMinimum: 100,
        versionPriority: 100,
        service: { name: NAME, namespace: SYSTEM_NAMESPACE, port: 443 },
        caBundle: ca.apply((pem) => Buffer.from(pem).toString("base64")),
      },
    },
  ];
}
