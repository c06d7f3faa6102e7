import { HOST_CONFIG_DIRECTORY } from "../contracts/host-paths.ts";
import { HOST_PORTS } from "../contracts/host-ports.ts";
import { getKubeletSettings } from "../model/kubelet.ts";
import { hasCinderVolumes } from "../model/volumes.ts";
import { hasApiLoadBalancer } from "../spec/api.ts";
import { isSchedulableByDefault, type NodeSpec } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";
import { getEtcdImage, getKubeProxyImage, IMAGES, NODE_PACKAGES } from "../spec/upstream.ts";
import { listAptFiles } from "./apt.ts";
import { buildCloudConfigPart, buildMimeArchive, encodeUserData, type MimePart } from "./archive.ts";
import { getUserFlags } from "./cluster-configuration.ts";
import { buildControlPlaneFiles } from "./control-plane.ts";
import { getNativeAccount } from "./controller-manager.ts";
import { buildDownloadsFile, listKubernetesBinaries } from "./downloads.ts";
import { buildScriptFile, buildSecretFile, type NodeFile, readScript, renderShellVariables } from "./files.ts";
import { buildHostConfig } from "./host.ts";
import { buildHostNetworkFiles } from "./host-network.ts";
import { buildKubeadmFiles, getPrivateApiEndpoint } from "./kubeadm.ts";
import type { NodeValues } from "./node.ts";
import { buildPodNetworkFiles } from "./pod-network.ts";
import { buildProxyFiles } from "./proxy.ts";
import { buildRuntimeFiles } from "./runtime.ts";
import { buildUserPartFiles, buildUserParts } from "./user-parts.ts";
import { buildVolumeFiles } from "./volumes.ts";

export { buildSshConfig } from "./host.ts";

/** The secrets to redact from the console log, in each encoding that a process might print. */
function listSecrets({ spec: { proxy, mirrors }, token }: NodeValues): string[] {
  const { noProxy: _, ...proxies } = proxy;
  const { registries, checksums: __, ...archives } = mirrors;
  const urls = [proxies, archives, registries].flatMap((group) => Object.values(group));
  const passwords = urls.flatMap((url) => (url && (new URL(url).password || new URL(url).username)) || []);
  return [...new Set([token.slice(token.indexOf(".") + 1), ...passwords, ...passwords.map(decodeURIComponent)])];
}

function listAddonImages({ addons, network, kubernetesVersion }: Spec, nodeSpec: NodeSpec): string[] {
  const routed = network.cni === "routed";
  // A pool's first nodes are enough: the scheduler prefers those that have the image.
  const canRunIngress = isSchedulableByDefault(nodeSpec) && nodeSpec.index < addons.ingress.replicas;
  return [
    ...(addons.kubeProxy.enabled ? [addons.kubeProxy.image ?? getKubeProxyImage(kubernetesVersion)] : []),
    ...(addons.ingress.enabled && canRunIngress ? [addons.ingress.image] : []),
    ...(routed ? [addons.controllerImage] : []),
    ...(routed && addons.networkPolicy.enabled ? [addons.networkPolicy.image] : []),
  ];
}

/** The user's flags, which the boot has each program parse before the node joins. */
function listCheckedFlags(spec: Spec, nodeSpec: NodeSpec): Record<string, string[]> {
  const formatFlags = (flags: object): string[] => Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  return {
    KUBELET_FLAGS: formatFlags(getKubeletSettings(spec, nodeSpec).arguments),
    ...(nodeSpec.isControlPlane && {
      API_SERVER_FLAGS: formatFlags(getUserFlags(spec, "apiServer")),
      CONTROLLER_MANAGER_FLAGS: formatFlags(getUserFlags(spec, "controllerManager")),
      SCHEDULER_FLAGS: formatFlags(getUserFlags(spec, "scheduler")),
      ETCD_FLAGS: formatFlags(getUserFlags(spec, "etcd")),
    }),
  };
}

function buildInstallFiles(node: NodeValues): NodeFile[] {
  const { spec, nodeSpec } = node;
  const variables = renderShellVariables({
    ROLE: nodeSpec.isControlPlane ? "control-plane" : "minion",
    NAME: node.name,
    ADDRESS: node.address,
    API: getPrivateApiEndpoint(node),
    LISTENER_PORT: String(hasApiLoadBalancer(spec) ? HOST_PORTS.bootstrap : spec.api.port),
    TOKEN: node.token,
    SECRETS: listSecrets(node),
    KUBERNETES_VERSION: spec.kubernetesVersion,
    CONTROLLER_MANAGER: spec.controlPlane.controllerManager.packaging,
    ...(nodeSpec.isControlPlane && { CONTROLLER_MANAGER_ACCOUNT: getNativeAccount(spec) }),
    ...listCheckedFlags(spec, nodeSpec),
    ADDITIONAL_MACS: (node.interfaces ?? []).map(({ macAddress }) => macAddress),
    PROGRAMS: listKubernetesBinaries(spec, nodeSpec),
    PACKAGES: NODE_PACKAGES,
    PAUSE_IMAGE: IMAGES.pause,
    ETCD_IMAGE: getEtcdImage(spec.kubernetesVersion),
    ADDON_IMAGES: listAddonImages(spec, nodeSpec),
    VOLUME_PATHS: Object.values(nodeSpec.localVolumes).map(({ path }) => path),
  });
  return [
    buildSecretFile(`${HOST_CONFIG_DIRECTORY}/node.env`, variables),
    buildDownloadsFile(spec, nodeSpec),
    buildScriptFile("report.sh"),
    buildScriptFile("install.sh"),
    ...listAptFiles(nodeSpec),
  ];
}

/** The project's files, with one part for each concern. */
export const listFilesByPart = (node: NodeValues): Record<string, NodeFile[]> => ({
  proxy: buildProxyFiles(node.spec),
  install: buildInstallFiles(node),
  runtime: buildRuntimeFiles(node.spec, node.nodeSpec),
  "pod-network": [...buildPodNetworkFiles(node), ...buildHostNetworkFiles(node)],
  kubeadm: [...buildKubeadmFiles(node), buildScriptFile("join.sh")],
  ...(node.nodeSpec.isControlPlane && { "control-plane": buildControlPlaneFiles(node) }),
  ...(hasCinderVolumes(node.nodeSpec) && { disks: buildVolumeFiles(node) }),
  ...(node.nodeSpec.cloudInit.length > 0 && { "boot-service": buildUserPartFiles(node.nodeSpec) }),
});

/**
 * The user's parts come first, so that their merge rules do not apply to the project's. The project's lists are
 * prepended, so that its files are written even if one of the user's fails.
 */
export function buildParts(node: NodeValues): MimePart[] {
  // cloud-init runs scripts by name, and start-boot.sh must precede the user's.
  const [name, fileName] =
    node.nodeSpec.cloudInit.length > 0 ? ["00-boot.sh", "start-boot.sh"] : ["z-boot.sh", "boot.sh"];
  return [
    ...buildUserParts(node.nodeSpec),
    buildCloudConfigPart("host", buildHostConfig(node)),
    ...Object.entries(listFilesByPart(node)).map(([concern, write_files]) =>
      buildCloudConfigPart(concern, { write_files }),
    ),
    { name, type: "text/x-shellscript", content: readScript(fileName) },
  ];
}

export const renderUserData = (node: NodeValues): string => encodeUserData(buildMimeArchive(buildParts(node)));
