/** kubeadm's ClusterConfiguration. The init node receives it with the PKI; the others read it from the cluster. */
import { ENCRYPTION_FILE, HOST_PKI_DIRECTORY, SIGNING_CA_FILE } from "../contracts/host-paths.ts";
import { HOST_PORTS } from "../contracts/host-ports.ts";
import { NODE_POD_PREFIX } from "../spec/addresses.ts";
import { addTokenControllers } from "../spec/controller-manager.ts";
import { getNodeCertificateSeconds, type Spec } from "../spec/schema.ts";
import { getEtcdImageTag } from "../spec/upstream.ts";
import { buildApiServerFlags, buildApiServerVolumes } from "./api-server.ts";
import { getPrivateApiEndpoint, KUBEADM_API_VERSION, toNameValuePairs } from "./kubeadm.ts";

type Flags = Readonly<Record<string, string>>;

const DEFAULT_ISSUER = "https://kubernetes.default.svc.cluster.local";

/** The kubelet would expand `$(NAME)` and `$$` in a pod's command and environment. */
const escapeExpansion = (values: Flags): Flags =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, value.split("$").join("$$")]));

/** A component's `arguments`, with the cluster's `featureGates`. Of two values for one gate, the later applies. */
export function getUserFlags(spec: Spec, component: "apiServer" | "controllerManager" | "scheduler" | "etcd"): Flags {
  const flags = spec.controlPlane[component].arguments;
  const gates = Object.entries(spec.featureGates).map((pair) => pair.join("="));
  if (gates.length === 0 || component === "etcd") return flags;
  return { ...flags, "feature-gates": [...gates, flags["feature-gates"] || []].flat().join() };
}

function buildApiServerArguments(spec: Spec): object[] {
  const flags = escapeExpansion(getUserFlags(spec, "apiServer"));
  const { "enable-admission-plugins": plugins, "service-account-issuer": issuer = DEFAULT_ISSUER } = flags;
  return [
    ...toNameValuePairs({
      "encryption-provider-config": ENCRYPTION_FILE,
      "kubelet-certificate-authority": `${HOST_PKI_DIRECTORY}/ca.crt`,
      profiling: "false",
      ...buildApiServerFlags(spec),
      ...flags,
      // The flag replaces kubeadm's, without which a kubelet could edit other nodes.
      ...(plugins !== undefined && {
        "enable-admission-plugins": [...new Set(["NodeRestriction", ...plugins.split(",")])].filter(Boolean).join(),
      }),
    }),
    // The tokens that running pods have must stay valid.
    ...(issuer === DEFAULT_ISSUER ? [] : toNameValuePairs({ "service-account-issuer": DEFAULT_ISSUER })),
  ];
}

/** For the scheduler and the controller manager. Only nodes and pods can reach their ports. */
const buildMetricsFlags = ({ controlPlane }: Spec): Flags =>
  controlPlane.exposeMetrics
    ? { "bind-address": "0.0.0.0", "authorization-always-allow-paths": "/healthz,/readyz,/livez,/metrics" }
    : {};

function buildControllerManager(spec: Spec): object {
  const { packaging, environment } = spec.controlPlane.controllerManager;
  const flags = addTokenControllers(getUserFlags(spec, "controllerManager"));
  const hasPodEnvironment = packaging === "container" && Object.keys(environment).length > 0;
  return {
    extraArgs: toNameValuePairs({
      // Its controllers start one by one, each with several calls; the default rate delays every join.
      "kube-api-qps": "100",
      "kube-api-burst": "200",
      "cluster-signing-duration": `${getNodeCertificateSeconds(spec)}s`,
      "node-cidr-mask-size": String(NODE_POD_PREFIX),
      profiling: "false",
      ...buildMetricsFlags(spec),
      ...(packaging === "container" ? escapeExpansion(flags) : flags),
      "cluster-signing-cert-file": SIGNING_CA_FILE,
    }),
    ...(hasPodEnvironment && { extraEnvs: toNameValuePairs(escapeExpansion(environment)) }),
  };
}

function buildEtcd(spec: Spec): object {
  const extraArgs = toNameValuePairs({
    ...(spec.controlPlane.exposeMetrics && { "listen-metrics-urls": `http://0.0.0.0:${HOST_PORTS.etcdMetrics}` }),
    ...escapeExpansion(getUserFlags(spec, "etcd")),
  });
  // kubeadm's own tags are too old for etcd's upgrade to its next minor.
  return { local: { imageTag: getEtcdImageTag(spec.kubernetesVersion), extraArgs } };
}

export function buildClusterConfiguration(spec: Spec, apiAddress: string, publicAddress: string): object {
  const schedulerFlags = escapeExpansion(getUserFlags(spec, "scheduler"));
  return {
    apiVersion: KUBEADM_API_VERSION,
    kind: "ClusterConfiguration",
    clusterName: spec.name,
    kubernetesVersion: `v${spec.kubernetesVersion}`,
    controlPlaneEndpoint: getPrivateApiEndpoint({ spec, apiAddress }),
    certificateValidityPeriod: `${getNodeCertificateSeconds(spec)}s`,
    encryptionAlgorithm: "ECDSA-P256",
    networking: { podSubnet: spec.network.podCidr, serviceSubnet: spec.network.serviceCidr },
    // Both are addons of the stack.
    dns: { disabled: true },
    proxy: { disabled: true },
    etcd: buildEtcd(spec),
    apiServer: {
      certSANs: [publicAddress, ...(spec.api.dnsName ? [spec.api.dnsName] : []), ...spec.api.extraSans],
      extraVolumes: buildApiServerVolumes(spec),
      extraArgs: buildApiServerArguments(spec),
    },
    controllerManager: buildControllerManager(spec),
    scheduler: { extraArgs: toNameValuePairs({ profiling: "false", ...buildMetricsFlags(spec), ...schedulerFlags }) },
  };
}
