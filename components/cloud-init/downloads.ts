import { HOST_CONFIG_DIRECTORY } from "../contracts/host-paths.ts";
import type { NodeSpec } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";
import { getSoftwareVersions } from "../spec/software.ts";
import {
  ARCHITECTURES,
  getKubernetesRelease,
  getMirroredUrl,
  type Release,
  SOFTWARE,
  SOFTWARE_NAMES,
} from "../spec/upstream.ts";
import { buildSecretFile, joinLines, type NodeFile } from "./files.ts";

/** The Kubernetes binaries that a node runs, besides kubeadm. */
export function listKubernetesBinaries(spec: Spec, nodeSpec: NodeSpec): string[] {
  const native = nodeSpec.isControlPlane && spec.controlPlane.controllerManager.packaging === "native";
  return ["kubelet", ...(native ? ["kube-controller-manager"] : [])];
}

/** Rows of name, architecture, version, URL, and the checksum or its URL. */
export function buildDownloadsFile(spec: Spec, nodeSpec: NodeSpec): NodeFile {
  const buildRows = (name: string, release: Release, version: string, sha256?: string): string[] =>
    ARCHITECTURES.map((arch) => {
      const url = release.url(version, arch);
      const pinned =
        spec.mirrors.checksums === "pinned" && release.pinned?.version === version
          ? release.pinned.sha256[arch]
          : undefined;
      const checksum = sha256 ?? pinned ?? getMirroredUrl(release.checksumUrl(url), spec.mirrors.files);
      return [name, arch, version, getMirroredUrl(url, spec.mirrors.files), checksum].join(" ");
    });
  const versions = getSoftwareVersions(spec);
  const software = SOFTWARE_NAMES.flatMap((name) =>
    buildRows(name, SOFTWARE[name], versions[name], spec.software[name]?.sha256),
  );
  const kubernetes = ["kubeadm", ...listKubernetesBinaries(spec, nodeSpec)].flatMap((binary) =>
    // kubeadm must match the cluster, and supports an older kubelet.
    buildRows(binary, getKubernetesRelease(binary), (binary === "kubelet" ? nodeSpec : spec).kubernetesVersion),
  );
  return buildSecretFile(`${HOST_CONFIG_DIRECTORY}/downloads`, joinLines([...software, ...kubernetes]));
}
