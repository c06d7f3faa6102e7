/** The product's image, files and downloads, followed by stock kubeadm. As in Cluster API, user-data carries the PKI. */
import { buildCloudConfigPart, buildMimeArchive, encodeUserData } from "../../../components/cloud-init/archive.ts";
import { buildSecretFile, readScript } from "../../../components/cloud-init/files.ts";
import { getPrivateApiEndpoint } from "../../../components/cloud-init/kubeadm.ts";
import { buildParts } from "../../../components/cloud-init/parts.ts";
import { HOST_CONFIG_DIRECTORY } from "../../../components/contracts/host-paths.ts";
import { LABELS } from "../../../components/contracts/identifiers.ts";
import { renderPkiFiles, toKeyring } from "../../../components/pki/cluster-keys.ts";
import { renderYaml } from "../../../components/util/yaml.ts";

const apiVersion = "kubeadm.k8s.io/v1beta4";

function buildKubeadmConfiguration(node, first, publicAddress) {
  const { spec, nodeSpec, name, address, token, caCertHash } = node;
  const kubeletExtraArgs = [
    { name: "node-ip", value: address },
    { name: "node-labels", value: `${LABELS.pool}=${nodeSpec.pool}` },
  ];
  const nodeRegistration = { name, taints: nodeSpec.taints, kubeletExtraArgs };
  const local = { localAPIEndpoint: { advertiseAddress: address, bindPort: spec.api.port } };
  if (!first) {
    const bootstrapToken = { apiServerEndpoint: getPrivateApiEndpoint(node), token, caCertHashes: [caCertHash] };
    const role = nodeSpec.isControlPlane && { controlPlane: local };
    return [{ apiVersion, kind: "JoinConfiguration", nodeRegistration, discovery: { bootstrapToken }, ...role }];
  }
  const cluster = {
    kubernetesVersion: `v${spec.kubernetesVersion}`,
    controlPlaneEndpoint: getPrivateApiEndpoint(node),
    networking: { podSubnet: spec.network.podCidr, serviceSubnet: spec.network.serviceCidr },
    apiServer: { certSANs: [publicAddress] },
    dns: { disabled: true },
    proxy: { disabled: true },
  };
  return [
    { apiVersion, kind: "InitConfiguration", nodeRegistration, ...local, bootstrapTokens: [{ token }] },
    { apiVersion, kind: "ClusterConfiguration", ...cluster },
  ];
}

export function renderStockUserData(node, { first, publicAddress, secrets }) {
  const { isControlPlane } = node.nodeSpec;
  const files = {
    [`${HOST_CONFIG_DIRECTORY}/stock.yaml`]: buildKubeadmConfiguration(node, first, publicAddress)
      .map(renderYaml)
      .join("---\n"),
    ...(isControlPlane && renderPkiFiles(toKeyring(secrets))),
  };
  const script = [
    readScript("boot.sh").split(/(?<=^install_all$)/m)[0],
    ...(isControlPlane ? ['. "$LIB/control-plane.sh"', "start_keepalived"] : []),
    `run_step kubeadm kubeadm ${first ? "init" : "join"} --config ${HOST_CONFIG_DIRECTORY}/stock.yaml`,
  ];
  return encodeUserData(
    buildMimeArchive([
      ...buildParts(node).slice(0, -1),
      buildCloudConfigPart("stock", {
        write_files: Object.entries(files).map(([path, text]) => buildSecretFile(path, text)),
      }),
      { name: "z-boot.sh", type: "text/x-shellscript", content: script.join("\n") },
    ]),
  );
}
