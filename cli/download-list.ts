/** Everything that a cluster downloads, derived from its settings and its nodes' user-data. */

import { parse } from "yaml";
import { buildDownloadsFile } from "../components/cloud-init/downloads.ts";
import { getGatewayAllowedCidrs } from "../components/spec/addons/gateway.ts";
import { useDockerHubDefaults } from "../components/spec/docker-hub.ts";
import { listNodeSpecs } from "../components/spec/node-specs.ts";
import type { Spec } from "../components/spec/schema.ts";
import {
  type Architecture,
  CLOUD_IMAGES,
  getEtcdImage,
  getKubeProxyImage,
  getKubernetesImage,
  IMAGES,
  NODE_PACKAGES,
} from "../components/spec/upstream.ts";
import { isMap } from "../components/util/objects.ts";

export interface DownloadFile {
  readonly url: string;
  /** If undefined, the checksum is in a separate file, which is listed too. */
  readonly sha256?: string;
}

const sortUnique = (names: readonly string[]): string[] => [...new Set(names)].sort();

/** Every setting called `image`, `...Image` or `...Images`, except in disabled sections. */
function collectImageSettings(settings: unknown): string[] {
  if (!isMap(settings) || settings.enabled === false) return [];
  return Object.entries(settings).flatMap(([key, value]) => {
    if (key.endsWith("Images") && isMap(value)) return Object.values(value).map(String);
    if (typeof value === "string") return /^image$|Image$/.test(key) ? [value] : [];
    // Below these, users choose the keys.
    return ["routes", "arguments", "helm", "nodeSelector"].includes(key) ? [] : collectImageSettings(value);
  });
}

function listAddonImages(spec: Spec): string[] {
  const { kubeProxy, networkPolicy, gateway, cloudController, cinderCsi } = spec.addons;
  const version = spec.kubernetesVersion;
  return collectImageSettings({
    ...spec.addons,
    kubeProxy: { ...kubeProxy, image: kubeProxy.image ?? getKubeProxyImage(version) },
    cloudController: { ...cloudController, image: cloudController.image ?? CLOUD_IMAGES.cloudController(version) },
    cinderCsi: { ...cinderCsi, image: cinderCsi.image ?? CLOUD_IMAGES.cinderCsi(version) },
    networkPolicy: spec.network.cni === "routed" && networkPolicy,
    gateway: { ...gateway, enabled: getGatewayAllowedCidrs(spec) !== undefined },
  });
}

export function listImages(spec: Spec): string[] {
  // kubeadm pulls the controller manager's image even where the binary runs natively.
  const controlPlane = ["apiserver", "controller-manager", "scheduler"].map((name) =>
    getKubernetesImage(`kube-${name}`, spec.kubernetesVersion),
  );
  return sortUnique([
    IMAGES.pause,
    getEtcdImage(spec.kubernetesVersion),
    ...controlPlane,
    ...[spec.controlPlane.controllerManager.image ?? []].flat(),
    ...listAddonImages(spec),
  ]);
}

/** A stack with no registry mirror yet gets the list that holds once `mirrors.registries.default` is set. */
export const listImagesToMirror = (spec: Spec, settings: unknown): string[] =>
  listImages(Object.keys(spec.mirrors.registries).length > 0 ? spec : useDockerHubDefaults(spec, settings));

/** By upstream's URLs, whatever mirror the settings name. */
export function listDownloadFiles(spec: Spec, architectures: readonly Architecture[]): DownloadFile[] {
  const unmirroredSpec = { ...spec, mirrors: { ...spec.mirrors, files: undefined } };
  const rows = sortUnique(
    listNodeSpecs(spec).flatMap((nodeSpec) => buildDownloadsFile(unmirroredSpec, nodeSpec).content.trim().split("\n")),
  );
  const files = rows.flatMap((row): DownloadFile[] => {
    const [, arch, , url = "", checksum = ""] = row.split(" ");
    if (!architectures.includes(arch as Architecture)) return [];
    return URL.canParse(checksum) ? [{ url }, { url: checksum }] : [{ url, sha256: checksum }];
  });
  const { enabled, gatewayApi } = spec.addons.ingress;
  if (enabled && gatewayApi.enabled) {
    const { origin, pathname } = new URL(gatewayApi.url);
    files.push({ url: origin + pathname, sha256: gatewayApi.sha256 });
  }
  return [...new Map(files.map((file) => [file.url, file])).values()];
}

/** cloud-init accepts a name, a name and a version, or a list under a package manager's name. */
function parsePackages(part: string): string[] {
  if (!part.startsWith("#cloud-config")) return [];
  const listNames = (list: unknown): string[] =>
    (Array.isArray(list) ? list : []).flatMap((item) => (isMap(item) ? listNames(item.apt) : [item].flat().join("=")));
  return listNames(parse(part, { version: "1.1", uniqueKeys: false, logLevel: "error" })?.packages);
}

/** Without their dependencies, which differ from one distribution to the next. */
export function listPackages(spec: Spec): string[] {
  const parts = sortUnique(listNodeSpecs(spec).flatMap((nodeSpec) => nodeSpec.cloudInit));
  return sortUnique([...NODE_PACKAGES, ...parts.flatMap(parsePackages)]);
}
