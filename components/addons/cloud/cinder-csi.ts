import type * as pulumi from "@pulumi/pulumi";
import type { Container } from "kubernetes-types/core/v1.js";
import { HOST_PORTS } from "../../contracts/host-ports.ts";
import * as m from "../../manifests/builders.ts";
import type { AddonContext } from "../../resources/addons/addon.ts";
import type { Spec } from "../../spec/schema.ts";
import { CLOUD_IMAGES } from "../../spec/upstream.ts";
import {
  buildVolumeSections,
  CLOUD_CONFIG_DIRECTORY,
  CLOUD_CONFIG_FLAG,
  renderCloudConfigFiles,
  renderGcfg,
} from "./config.ts";
import { buildCloudDeployment, type CloudConnection } from "./deployment.ts";

interface HealthEndpoint {
  readonly host?: string;
  readonly port: number;
}

/** The addon, and its namespace: the sidecars name their own leases, so they have access to all leases in it. */
export const CINDER_CSI = "cinder-csi";
export const CINDER_CONTROLLER = "cinder-controller";
const NODE_PLUGIN_NAME = "cinder-node";

const DRIVER_NAME = "cinder.csi.openstack.org";
const KUBELET_DIRECTORY = "/var/lib/kubelet";
const SOCKET_PATH = "/csi/csi.sock";
const SOCKET_MOUNT = { name: "socket", mountPath: "/csi" };
const CONTROLLER_HEALTH: HealthEndpoint = { port: 9808 };
const NODE_HEALTH: HealthEndpoint = { host: "127.0.0.1", port: HOST_PORTS.cinderNodeHealth };
const REGISTRAR_HEALTH: HealthEndpoint = { host: "127.0.0.1", port: HOST_PORTS.cinderRegistrarHealth };
const STORAGE_GROUP = "storage.k8s.io";
const READ_VERBS = ["get", "list", "watch"];

const CLUSTER_RULES = [
  m.buildPolicyRule("", ["persistentvolumes"], ...READ_VERBS, "create", "patch", "delete"),
  m.buildPolicyRule("", ["persistentvolumeclaims"], ...READ_VERBS, "update"),
  m.buildPolicyRule("", ["persistentvolumeclaims/status"], "patch"),
  m.buildPolicyRule("", ["nodes"], ...READ_VERBS),
  m.buildPolicyRule("", ["events"], "create", "patch"),
  m.buildPolicyRule(STORAGE_GROUP, ["storageclasses", "csinodes"], ...READ_VERBS),
  m.buildPolicyRule(STORAGE_GROUP, ["volumeattachments"], ...READ_VERBS, "patch"),
  m.buildPolicyRule(STORAGE_GROUP, ["volumeattachments/status"], "patch"),
];

const NAMESPACED_RULES = [m.buildPolicyRule("coordination.k8s.io", ["leases"], "get", "create", "update")];

const formatEndpointFlag = ({ host = "", port }: HealthEndpoint): string => `--http-endpoint=${host}:${port}`;

function buildPluginContainer(
  { addons, kubernetesVersion }: Spec,
  health: HealthEndpoint,
  ...args: string[]
): Container {
  const { image = CLOUD_IMAGES.cinderCsi(kubernetesVersion), requests, matchZones, volumeZone } = addons.cinderCsi;
  // With topology, a volume whose class sets no zone is created in its node's. Without, 1.33 ignores the class's zone.
  const topology = matchZones || volumeZone !== undefined;
  return {
    name: "plugin",
    image,
    command: ["/bin/cinder-csi-plugin"],
    args: [`--endpoint=unix:/${SOCKET_PATH}`, CLOUD_CONFIG_FLAG, `--with-topology=${topology}`, ...args],
    resources: { requests },
    volumeMounts: [SOCKET_MOUNT],
    ...m.buildProbes({ ...health, path: "/healthz" }),
  };
}

const buildSidecar = (name: string, image: string, ...args: string[]): Container => ({
  name,
  image,
  args: [`--csi-address=${SOCKET_PATH}`, ...args],
  resources: { requests: { cpu: "5m", memory: "24Mi" } },
  volumeMounts: [SOCKET_MOUNT],
});

const buildLivenessSidecar = ({ addons }: Spec, health: HealthEndpoint): Container =>
  buildSidecar("liveness-probe", addons.cinderCsi.sidecarImages.livenessProbe, formatEndpointFlag(health));

function buildControllerPlugin({ spec, pki }: AddonContext, cloud: pulumi.Output<CloudConnection>): m.Manifest[] {
  const [name, namespace] = [CINDER_CONTROLLER, CINDER_CSI];
  const images = spec.addons.cinderCsi.sidecarImages;
  const buildLeaderElectedSidecar = (
    role: "provisioner" | "attacher" | "resizer",
    port: number,
    ...args: string[]
  ): Container => ({
    ...buildSidecar(role, images[role], "--leader-election", "--timeout=3m", formatEndpointFlag({ port }), ...args),
    ...m.buildProbes({ port, path: "/healthz/leader-election" }),
  });
  const clusterFlag = pki.id.apply((id) => `--cluster=${id}`) as unknown as string;
  return [
    ...m.buildClusterRbac(name, CLUSTER_RULES, namespace),
    ...m.buildNamespacedRbac(name, NAMESPACED_RULES, namespace),
    ...buildCloudDeployment(spec, {
      name,
      namespace,
      addon: CINDER_CSI,
      main: buildPluginContainer(spec, CONTROLLER_HEALTH, "--provide-node-service=false", clusterFlag),
      sidecars: [
        // The extra metadata names a volume's claim, for the list that `destroy` prints.
        buildLeaderElectedSidecar("provisioner", 8081, "--default-fstype=ext4", "--extra-create-metadata"),
        buildLeaderElectedSidecar("attacher", 8082, "--default-fstype=ext4"),
        // Otherwise it watches every pod.
        buildLeaderElectedSidecar("resizer", 8083, "--handle-volume-inuse-error=false"),
        buildLivenessSidecar(spec, CONTROLLER_HEALTH),
      ],
      volumes: [{ name: SOCKET_MOUNT.name, emptyDir: {} }],
      files: cloud.apply(({ credentials }) => renderCloudConfigFiles(credentials, buildVolumeSections(spec))),
    }),
  ];
}

/** It has no credentials. It reads its server's ID and zone from the config drive or the metadata service. */
function buildNodePlugin(spec: Spec): m.Manifest[] {
  const config = renderGcfg(buildVolumeSections(spec));
  const socketDirectory = `${KUBELET_DIRECTORY}/plugins/${DRIVER_NAME}`;
  // Only root can open the sockets in the kubelet's directories.
  const securityContext = { ...m.UNPRIVILEGED_CONTEXT, runAsNonRoot: false, runAsUser: 0, runAsGroup: 0 };
  const { registrar } = spec.addons.cinderCsi.sidecarImages;
  const containers: Container[] = [
    {
      ...buildPluginContainer(spec, NODE_HEALTH, "--provide-controller-service=false"),
      securityContext: { privileged: true, runAsUser: 0 },
      volumeMounts: [
        SOCKET_MOUNT,
        { name: "config", mountPath: CLOUD_CONFIG_DIRECTORY, readOnly: true },
        { name: "kubelet", mountPath: KUBELET_DIRECTORY, mountPropagation: "Bidirectional" },
        { name: "devices", mountPath: "/dev", mountPropagation: "HostToContainer" },
      ],
    },
    {
      ...buildSidecar(
        "registrar",
        registrar,
        `--kubelet-registration-path=${socketDirectory}/csi.sock`,
        formatEndpointFlag(REGISTRAR_HEALTH),
      ),
      ...m.buildProbes({ ...REGISTRAR_HEALTH, path: "/healthz" }),
      securityContext,
      volumeMounts: [SOCKET_MOUNT, { name: "registration", mountPath: "/registration" }],
    },
    { ...buildLivenessSidecar(spec, NODE_HEALTH), securityContext },
  ];
  const volumes = [
    { name: SOCKET_MOUNT.name, hostPath: { path: socketDirectory, type: "DirectoryOrCreate" } },
    { name: "config", configMap: { name: NODE_PLUGIN_NAME } },
    { name: "kubelet", hostPath: { path: KUBELET_DIRECTORY, type: "Directory" } },
    { name: "devices", hostPath: { path: "/dev", type: "Directory" } },
    { name: "registration", hostPath: { path: `${KUBELET_DIRECTORY}/plugins_registry`, type: "Directory" } },
  ];
  // Only root on the host's network reaches the metadata service.
  const pod = { hostNetwork: true, automountServiceAccountToken: false, containers, volumes };
  return [
    m.buildServiceAccount(NODE_PLUGIN_NAME, CINDER_CSI),
    m.buildConfigMap(NODE_PLUGIN_NAME, { "cloud.conf": config }, CINDER_CSI),
    m.buildDaemonSet({ name: NODE_PLUGIN_NAME, namespace: CINDER_CSI, addon: CINDER_CSI, pod, restartOn: config }),
  ];
}

function buildStorageClass({ addons }: Spec): m.Manifest {
  const { defaultClass, volumeType, volumeZone, reclaimPolicy } = addons.cinderCsi;
  const parameters = { ...(volumeType && { type: volumeType }), ...(volumeZone && { availability: volumeZone }) };
  return {
    apiVersion: `${STORAGE_GROUP}/v1`,
    kind: "StorageClass",
    metadata: { name: "cinder", annotations: { "storageclass.kubernetes.io/is-default-class": String(defaultClass) } },
    provisioner: DRIVER_NAME,
    parameters: { "csi.storage.k8s.io/fstype": "ext4", ...parameters },
    reclaimPolicy,
    allowVolumeExpansion: true,
    volumeBindingMode: "WaitForFirstConsumer",
  };
}

/** Upstream's Cinder CSI driver, and the class `cinder`. */
export const buildCinderCsiManifests = (context: AddonContext, cloud: pulumi.Output<CloudConnection>): m.Manifest[] => [
  {
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name: CINDER_CSI, labels: { "pod-security.kubernetes.io/enforce": "privileged" } },
  },
  {
    apiVersion: `${STORAGE_GROUP}/v1`,
    kind: "CSIDriver",
    metadata: { name: DRIVER_NAME },
    spec: { attachRequired: true, volumeLifecycleModes: ["Persistent"] },
  },
  buildStorageClass(context.spec),
  ...buildControllerPlugin(context, cloud),
  ...buildNodePlugin(context.spec),
];
