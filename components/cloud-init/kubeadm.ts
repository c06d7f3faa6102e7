import { HOST_CONFIG_DIRECTORY, HOST_LIB_DIRECTORY } from "../contracts/host-paths.ts";
import { LABELS } from "../contracts/identifiers.ts";
import { HTTP2_HEALTH_CHECK_ENV } from "../contracts/kubernetes.ts";
import { buildKubeletConfig, getKubeletSettings } from "../model/kubelet.ts";
import { renderYaml } from "../util/yaml.ts";
import { buildFile, buildSecretFile, buildUnitFile, INSTALL_AT_BOOT, type NodeFile } from "./files.ts";
import type { NodeValues } from "./node.ts";

export const KUBEADM_API_VERSION = "kubeadm.k8s.io/v1beta4";
const PATCHES_DIRECTORY = `${HOST_CONFIG_DIRECTORY}/patches`;
/** For a flavor that is not known: the smallest that a node may have. */
const MIN_FLAVOR = { cores: 1, ramMiB: 1024 };

export const getPrivateApiEndpoint = ({ spec, apiAddress }: Pick<NodeValues, "spec" | "apiAddress">): string =>
  `${apiAddress}:${spec.api.port}`;

export const toNameValuePairs = (values: Readonly<Record<string, string>>): object[] =>
  Object.entries(values).map(([name, value]) => ({ name, value }));

/** Shared by all nodes. Each patches it with `buildKubeletConfig`. */
export const KUBELET_CONFIGURATION = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  cgroupDriver: "systemd",
  serverTLSBootstrap: true,
  serializeImagePulls: false,
  maxParallelImagePulls: 5,
} as const;

function buildCommonConfig({ spec, nodeSpec, name, address }: NodeValues): object {
  const labels = Object.entries({ ...nodeSpec.labels, [LABELS.pool]: nodeSpec.pool })
    .filter(([key]) => !/(^|\.)(kubernetes|k8s)\.io\//.test(key))
    .map((pair) => pair.join("="));
  return {
    apiVersion: KUBEADM_API_VERSION,
    // So that the Node is never without them. The stack applies later edits, and the labels that a kubelet may not set.
    nodeRegistration: {
      name,
      taints: nodeSpec.taints,
      kubeletExtraArgs: toNameValuePairs({
        ...getKubeletSettings(spec, nodeSpec).arguments,
        "node-ip": address,
        "node-labels": labels.join(),
      }),
    },
    patches: { directory: PATCHES_DIRECTORY },
    // etcd adds one member at a time, and the others wait.
    timeouts: { etcdAPICall: "10m", kubernetesAPICall: "3m" },
  };
}

const buildLocalApiEndpoint = ({ spec, address }: NodeValues): object => ({
  localAPIEndpoint: { advertiseAddress: address, bindPort: spec.api.port },
});

/** Startup is probed every second from the start, within kubeadm's own four minutes. */
function buildStaticPodPatch(component: string, image?: string): NodeFile {
  const startupProbe = { initialDelaySeconds: 0, periodSeconds: 1, failureThreshold: 240 };
  return buildFile(
    `${PATCHES_DIRECTORY}/${component}.json`,
    JSON.stringify({ spec: { containers: [{ name: component, image, startupProbe }] } }),
  );
}

function buildInitFiles(node: NodeValues): NodeFile[] {
  // kubeadm always creates a bootstrap token. This one is never exposed, and expires after 1 s.
  const init = {
    kind: "InitConfiguration",
    ...buildCommonConfig(node),
    ...buildLocalApiEndpoint(node),
    bootstrapTokens: [{ ttl: "1s" }],
  };
  return [
    buildFile(`${HOST_CONFIG_DIRECTORY}/init.yaml`, renderYaml(init)),
    ...["etcd", "kube-apiserver", "kube-scheduler"].map((component) => buildStaticPodPatch(component)),
    buildStaticPodPatch("kube-controller-manager", node.spec.controlPlane.controllerManager.image),
  ];
}

export function buildKubeadmFiles(node: NodeValues): NodeFile[] {
  const { nodeSpec, token, caCertHash, caCertificate } = node;
  const join = {
    kind: "JoinConfiguration",
    ...buildCommonConfig(node),
    discovery: {
      bootstrapToken: { apiServerEndpoint: getPrivateApiEndpoint(node), token, caCertHashes: [caCertHash] },
    },
    ...(nodeSpec.isControlPlane && { controlPlane: buildLocalApiEndpoint(node) }),
  };
  const dependencies = "containerd.service pod-firewall.service";
  return [
    buildFile(`${HOST_CONFIG_DIRECTORY}/ca.crt`, caCertificate),
    buildSecretFile(`${HOST_CONFIG_DIRECTORY}/join.yaml`, renderYaml(join)),
    buildFile(
      `${PATCHES_DIRECTORY}/kubeletconfiguration+merge.json`,
      JSON.stringify(buildKubeletConfig(node.spec, nodeSpec, node.flavor ?? MIN_FLAVOR)),
    ),
    buildUnitFile("kubelet.service", {
      Unit: {
        Description: "kubelet",
        Wants: `network-online.target ${dependencies}`,
        After: `network-online.target ${dependencies}`,
        ConditionPathExists: "/var/lib/kubelet/config.yaml",
        StartLimitIntervalSec: 0,
      },
      Service: {
        Environment: Object.entries(HTTP2_HEALTH_CHECK_ENV)
          .map((pair) => pair.join("="))
          .join(" "),
        EnvironmentFile: ["-/var/lib/kubelet/kubeadm-flags.env", "-/etc/default/kubelet"],
        ...(node.spec.network.cni === "routed" && { ExecStartPre: `-${HOST_LIB_DIRECTORY}/check-pod-cidr.sh` }),
        ExecStart:
          "/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf " +
          "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS",
        Restart: "always",
        RestartSec: 2,
      },
      Install: INSTALL_AT_BOOT,
    }),
    ...(nodeSpec.isControlPlane ? buildInitFiles(node) : []),
  ];
}
