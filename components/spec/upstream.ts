/** Everything that a cluster fetches from upstream, pinned in one table. */
import semver from "semver";

export const OPENSTACK_PLUGIN_VERSION = "5.7.0";

export interface KubernetesMinor {
  readonly minor: number;
  /** The last day of upstream's support, in UTC. */
  readonly endOfLife: string;
  /** The latest patch release of the etcd minor that kubeadm uses. */
  readonly etcd: string;
  /** The release of cloud-provider-openstack. */
  readonly cloudProvider: string;
}

/** Oldest first. */
export const KUBERNETES_MINORS = [
  { minor: 33, endOfLife: "2026-06-28", etcd: "3.5.37", cloudProvider: "1.33.1" },
  { minor: 34, endOfLife: "2026-10-27", etcd: "3.6.18", cloudProvider: "1.34.1" },
  { minor: 35, endOfLife: "2027-02-28", etcd: "3.6.18", cloudProvider: "1.35.0" },
  { minor: 36, endOfLife: "2027-06-28", etcd: "3.6.18", cloudProvider: "1.36.0" },
  { minor: 37, endOfLife: "2027-10-28", etcd: "3.7.5", cloudProvider: "1.37.1" },
] as const satisfies readonly KubernetesMinor[];

export const MIN_KUBERNETES_MINOR = KUBERNETES_MINORS[0].minor;

/** A `kubernetesVersion` that is newer than the table gets the last row. */
export const getKubernetesMinor = (kubernetesVersion: string): KubernetesMinor =>
  KUBERNETES_MINORS.findLast(({ minor }) => minor <= semver.minor(kubernetesVersion)) ?? KUBERNETES_MINORS[0];

/** By etcd minor: the oldest release from which etcd supports a rolling upgrade to it. */
export const ETCD_UPGRADE_MINIMUMS: Readonly<Record<number, string>> = { 6: "3.5.32", 7: "3.6.11" };

export const IMAGES = {
  pause: "registry.k8s.io/pause:3.10.2",
  coredns: "registry.k8s.io/coredns/coredns:v1.15.0",
  networkPolicies: "registry.k8s.io/networking/kube-network-policies:v1.2.0",
  nodejs: "docker.io/library/node:26.15.1-alpine",
  traefik: "docker.io/library/traefik:v3.7.23",
  headlamp: "ghcr.io/headlamp-k8s/headlamp:v0.45.0",
  metricsServer: "registry.k8s.io/metrics-server/metrics-server:v0.9.2",
  prometheus: "quay.io/prometheus/prometheus:v3.5.0",
} as const;

export const getKubernetesImage = (binary: string, version: string): string => `registry.k8s.io/${binary}:v${version}`;
export const getKubeProxyImage = (version: string): string => getKubernetesImage("kube-proxy", version);

export const getEtcdImageTag = (kubernetesVersion: string): string => `${getKubernetesMinor(kubernetesVersion).etcd}-0`;
export const getEtcdImage = (kubernetesVersion: string): string =>
  `registry.k8s.io/etcd:${getEtcdImageTag(kubernetesVersion)}`;

const getProviderImage = (binary: string, kubernetesVersion: string): string =>
  `registry.k8s.io/provider-os/${binary}:v${getKubernetesMinor(kubernetesVersion).cloudProvider}`;

export const CLOUD_IMAGES = {
  cloudController: (kubernetesVersion: string) =>
    getProviderImage("openstack-cloud-controller-manager", kubernetesVersion),
  cinderCsi: (kubernetesVersion: string) => getProviderImage("cinder-csi-plugin", kubernetesVersion),
  provisioner: "registry.k8s.io/sig-storage/csi-provisioner:v5.3.0",
  attacher: "registry.k8s.io/sig-storage/csi-attacher:v4.10.0",
  resizer: "registry.k8s.io/sig-storage/csi-resizer:v1.14.0",
  registrar: "registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.15.0",
  livenessProbe: "registry.k8s.io/sig-storage/livenessprobe:v2.17.0",
} as const;

export const GATEWAY_API = {
  url: "https://github.com/kubernetes-sigs/gateway-api/releases/download/v1.6.3/standard-install.yaml",
  sha256: "356c2b8e286a964dc20995435659ad1095386329974793af10bbfe3eff977fe5",
} as const;

/** From the distribution. Each provides the binary of the same name. */
export const NODE_PACKAGES = ["iptables", "keepalived"] as const;

export const ARCHITECTURES = ["amd64", "arm64"] as const;
export type Architecture = (typeof ARCHITECTURES)[number];

export interface Release {
  readonly url: (version: string, arch: Architecture) => string;
  /** The URL at which upstream publishes the file's checksum. */
  readonly checksumUrl: (url: string) => string;
  readonly pinned?: { readonly version: string; readonly sha256: Readonly<Record<Architecture, string>> };
}

const getGitHubReleaseUrl = (repository: string, version: string): string =>
  `https://github.com/${repository}/releases/download/v${version}`;

export const SOFTWARE = {
  containerd: {
    url: (version, arch) =>
      `${getGitHubReleaseUrl("containerd/containerd", version)}/containerd-static-${version}-linux-${arch}.tar.gz`,
    checksumUrl: (url) => `${url}.sha256sum`,
    pinned: {
      version: "2.3.9",
      sha256: {
        amd64: "f4bf30757586f83e8b8e5adb2cf1a2d4b0056108b3fa88308a324a52da1469b6",
        arm64: "57181c08cd11a694560635e597b112fdaa655af58c1238d9f47b9487a84269fb",
      },
    },
  },
  runc: {
    url: (version, arch) => `${getGitHubReleaseUrl("opencontainers/runc", version)}/runc.${arch}`,
    checksumUrl: (url) => new URL("runc.sha256sum", url).href,
    pinned: {
      version: "1.5.4",
      sha256: {
        amd64: "cb3340bc6f990d86cb1bd0167f2e74fdf0c035238adac367960f623838f95a1c",
        arm64: "bfe0d025eef4c1da81e025e8cca5cc542063ae166d0c870fa63ebee640ca8124",
      },
    },
  },
  cniPlugins: {
    url: (version, arch) =>
      `${getGitHubReleaseUrl("containernetworking/plugins", version)}/cni-plugins-linux-${arch}-v${version}.tgz`,
    checksumUrl: (url) => `${url}.sha256`,
    pinned: {
      version: "1.10.0",
      sha256: {
        amd64: "ce8603d6a1bd448efba5bd6dc44f38dce349f821aa57e1bb354b52628ebf1853",
        arm64: "4f25d7f136be368746185fba6557d799cf3e1890f7556d450744ea20d300d68c",
      },
    },
  },
  crictl: {
    url: (version, arch) =>
      `${getGitHubReleaseUrl("kubernetes-sigs/cri-tools", version)}/crictl-v${version}-linux-${arch}.tar.gz`,
    checksumUrl: (url) => `${url}.sha256`,
    pinned: {
      version: "1.37.0",
      sha256: {
        amd64: "67c983ee8a6bbce73d39a186e633c5fe4f8a70e62171ac3bd92a9c1b2c601670",
        arm64: "c9dfdf9ebc353a0027c88622206a5e90ee6f0e78cfabf1a9ef4dc575298fd555",
      },
    },
  },
} as const satisfies Record<string, Release>;

export type SoftwareName = keyof typeof SOFTWARE;
export const SOFTWARE_NAMES = Object.keys(SOFTWARE) as readonly SoftwareName[];

export const getKubernetesRelease = (binary: string): Release => ({
  url: (version, arch) => `https://dl.k8s.io/release/v${version}/bin/linux/${arch}/${binary}`,
  checksumUrl: (url) => `${url}.sha256`,
});

/** A file mirror serves `https://HOST/PATH` at `MIRROR/HOST/PATH`. */
export const getMirroredUrl = (url: string, mirror: string | undefined): string =>
  mirror ? `${mirror}/${url.slice("https://".length)}` : url;
