import { HOST_PORTS } from "../../contracts/host-ports.ts";
import { SYSTEM_NAMESPACE } from "../../contracts/kubernetes.ts";
import * as m from "../../manifests/builders.ts";
import { getAddonPath } from "../../spec/addons/gateway.ts";
import type { Spec } from "../../spec/schema.ts";
import { renderYaml } from "../../util/yaml.ts";
import { GATEWAY_NAME } from "../gateway/gateway.ts";
import { buildClusterIpService, buildPodPlacement } from "../gateway/workloads.ts";

const NAME = "prometheus";
const PORT = 9090;
const SERVICE_ACCOUNT_DIRECTORY = "/var/run/secrets/kubernetes.io/serviceaccount";
const NOBODY_ID = 65534;

/** The token is sent only to servers whose certificate the cluster's CA signed. */
const TLS_SCRAPE_CONFIG = {
  scheme: "https",
  tls_config: { ca_file: `${SERVICE_ACCOUNT_DIRECTORY}/ca.crt` },
  authorization: { credentials_file: `${SERVICE_ACCOUNT_DIRECTORY}/token` },
};

const getMetaLabels = (...names: string[]): string[] => names.map((name) => `__meta_kubernetes_${name}`);
const getAnnotationLabels = (name: string): string[] => getMetaLabels(`pod_annotation_prometheus_io_${name}`);

const buildKubeletScrapeConfig = (job: string, path: string): object => ({
  job_name: job,
  ...TLS_SCRAPE_CONFIG,
  metrics_path: path,
  kubernetes_sd_configs: [{ role: "node" }],
});

/** The scheduler and the controller manager have self-signed certificates, so they get no token and need none. */
const buildStaticPodScrapeConfig = ([component, port]: [string, number]): object => ({
  job_name: component,
  ...(component !== "etcd" && { scheme: "https", tls_config: { insecure_skip_verify: true } }),
  kubernetes_sd_configs: [{ role: "pod", namespaces: { names: [SYSTEM_NAMESPACE] } }],
  relabel_configs: [
    { action: "keep", source_labels: getMetaLabels("pod_label_component"), regex: component },
    { source_labels: getMetaLabels("pod_ip"), replacement: `$1:${port}`, target_label: "__address__" },
  ],
});

const STATIC_POD_PORTS = {
  etcd: HOST_PORTS.etcdMetrics,
  "kube-scheduler": HOST_PORTS.scheduler,
  "kube-controller-manager": HOST_PORTS.controllerManager,
};

const renderConfig = ({ controlPlane }: Spec): string =>
  renderYaml({
    global: { scrape_interval: "30s" },
    scrape_configs: [
      {
        job_name: NAME,
        metrics_path: `${getAddonPath(NAME)}/metrics`,
        static_configs: [{ targets: [`localhost:${PORT}`] }],
      },
      buildKubeletScrapeConfig("kubelet", "/metrics"),
      buildKubeletScrapeConfig("cadvisor", "/metrics/cadvisor"),
      {
        job_name: "apiserver",
        ...TLS_SCRAPE_CONFIG,
        kubernetes_sd_configs: [{ role: "endpointslice", namespaces: { names: ["default"] } }],
        relabel_configs: [{ action: "keep", source_labels: getMetaLabels("endpointslice_name"), regex: "kubernetes" }],
      },
      {
        job_name: "pods",
        kubernetes_sd_configs: [{ role: "pod" }],
        relabel_configs: [
          {
            action: "keep",
            source_labels: [...getAnnotationLabels("scrape"), ...getMetaLabels("pod_phase")],
            regex: "true;Running",
          },
          { source_labels: getAnnotationLabels("path"), regex: "(.+)", target_label: "__metrics_path__" },
          {
            source_labels: [...getMetaLabels("pod_ip"), ...getAnnotationLabels("port")],
            regex: "(.+);(\\d+)",
            replacement: "$1:$2",
            target_label: "__address__",
          },
          { source_labels: getMetaLabels("namespace"), target_label: "namespace" },
          { source_labels: getMetaLabels("pod_name"), target_label: "pod" },
        ],
      },
      ...(controlPlane.exposeMetrics ? Object.entries(STATIC_POD_PORTS).map(buildStaticPodScrapeConfig) : []),
    ],
  });

const RULES = [
  m.buildPolicyRule("", ["nodes", "pods", "services"], "list", "watch"),
  m.buildPolicyRule("discovery.k8s.io", ["endpointslices"], "list", "watch"),
  m.buildPolicyRule("", ["nodes/metrics"], "get"),
  { nonResourceURLs: ["/metrics"], verbs: ["get"] },
];

/** Prometheus has no authentication, so pods must not bypass the gateway's. */
const GATEWAY_ONLY_POLICY: m.Manifest = {
  apiVersion: "networking.k8s.io/v1",
  kind: "NetworkPolicy",
  metadata: { name: NAME, namespace: SYSTEM_NAMESPACE },
  spec: {
    podSelector: { matchLabels: m.buildSelector(NAME) },
    policyTypes: ["Ingress"],
    ingress: [{ from: [{ podSelector: { matchLabels: m.buildSelector(GATEWAY_NAME) } }] }],
  },
};

const buildVolumeClaim = (storageClassName: string, storage: string): m.Manifest => ({
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  // It may bind only once its pod is scheduled.
  metadata: { name: NAME, namespace: SYSTEM_NAMESPACE, annotations: { "pulumi.com/skipAwait": "true" } },
  spec: { storageClassName, accessModes: ["ReadWriteOnce"], resources: { requests: { storage } } },
});

/** One Prometheus that scrapes the API servers, the kubelets and annotated pods. */
export function buildPrometheusManifests(spec: Spec): m.Manifest[] {
  const { image, requests, retentionDays, sizeGiB, storageClass } = spec.addons.monitoring.prometheus;
  const container = {
    name: NAME,
    image,
    args: [
      "--config.file=/etc/prometheus/prometheus.yml",
      "--storage.tsdb.path=/prometheus",
      `--storage.tsdb.retention.time=${retentionDays}d`,
      // The remaining 20% is headroom for compaction.
      `--storage.tsdb.retention.size=${Math.floor(sizeGiB * 1024 * 0.8)}MB`,
      `--web.external-url=${getAddonPath(NAME)}/`,
    ],
    ports: [{ name: "http", containerPort: PORT }],
    resources: { requests },
    securityContext: { ...m.UNPRIVILEGED_CONTEXT, runAsUser: NOBODY_ID, runAsGroup: NOBODY_ID },
    ...m.buildProbes(
      { port: PORT, path: `${getAddonPath(NAME)}/-/ready` },
      { port: PORT, path: `${getAddonPath(NAME)}/-/healthy` },
    ),
    volumeMounts: [
      { name: "config", mountPath: "/etc/prometheus", readOnly: true },
      { name: "data", mountPath: "/prometheus" },
    ],
  };
  const size = `${sizeGiB}Gi`;
  const data = storageClass ? { persistentVolumeClaim: { claimName: NAME } } : { emptyDir: { sizeLimit: size } };
  const pod = {
    ...buildPodPlacement(spec, NAME),
    securityContext: { fsGroup: NOBODY_ID, fsGroupChangePolicy: "OnRootMismatch" },
    containers: [container],
    volumes: [
      { name: "config", configMap: { name: NAME } },
      { name: "data", ...data },
    ],
  };
  const config = renderConfig(spec);
  const deployment = m.buildDeployment({ name: NAME, addon: NAME, pod, restartOn: config }, 1);
  return [
    ...m.buildClusterRbac(NAME, RULES),
    m.buildConfigMap(NAME, { "prometheus.yml": config }),
    ...(storageClass ? [buildVolumeClaim(storageClass, size)] : []),
    buildClusterIpService(NAME, 80, PORT),
    GATEWAY_ONLY_POLICY,
    // Two pods cannot share the data directory.
    { ...deployment, spec: { ...(deployment.spec as object), strategy: { type: "Recreate" } } },
  ];
}
