/** Detects conflicts between a user's cloud-init parts and the project's. */
import { posix } from "node:path";
import { HOST_CONFIG_DIRECTORY, HOST_LIB_DIRECTORY, HOST_STATE_DIRECTORY } from "../contracts/host-paths.ts";
import { type CloudConfig, getListValue, getRebootDelay } from "../spec/cloud-init.ts";
import type { ValidationError } from "../spec/errors.ts";
import { filterLocalVolumes, getPoolSettingsKey } from "../spec/node-specs.ts";
import { isMap } from "../util/objects.ts";
import { buildHostConfig } from "./host.ts";
import type { NodeValues } from "./node.ts";
import { listFilesByPart } from "./parts.ts";
import { KUBELET_CREDENTIALS_PATH } from "./runtime.ts";
import { listUserParts } from "./user-steps.ts";

const OWNED_DIRECTORIES = [HOST_CONFIG_DIRECTORY, HOST_LIB_DIRECTORY, HOST_STATE_DIRECTORY];
const EXECUTABLE_DIRECTORIES = ["/opt/cni/bin", "/usr/local/bin", "/var/lib/containerd"];
const KUBEADM_PATHS = [
  /^\/var\/lib\/kubelet\/(config\.yaml|kubeadm-flags\.env)$/,
  /^\/etc\/kubernetes\/((bootstrap-)?kubelet\.conf|pki\/ca\.crt)$/,
];
const CONTROL_PLANE_PATHS = [
  /^\/etc\/kubernetes\/((super-)?admin|controller-manager|scheduler)\.conf$/,
  /^\/etc\/kubernetes\/manifests\/(etcd|kube-(apiserver|controller-manager|scheduler))\.yaml$/,
  /^\/etc\/kubernetes\/pki\/(etcd\/|encryption\.yaml$|(ca|sa|apiserver[\w-]*|front-proxy-\w+)\.(crt|key|pub)$)/,
  /^\/var\/lib\/etcd\//,
];

/** The setting behind each key of the project's host configuration. */
const SETTING_BY_KEY: Readonly<Record<string, string>> = {
  user: "ssh.user",
  users: "ssh",
  ssh_authorized_keys: "ssh.publicKey",
  apt: "mirrors.apt",
  ca_certs: "trustedCas",
  ntp: "ntpServers",
};

const isWithin = (path: string, directory: string): boolean =>
  path === directory || path.startsWith(posix.join(directory, "/"));

/** Lists and maps merge. Of two other values, cloud-init keeps one and drops the other. */
function* compareValues(projectValue: unknown, userValue: unknown, path: readonly string[]): Iterable<string> {
  if (
    userValue === undefined ||
    userValue === projectValue ||
    (Array.isArray(projectValue) && Array.isArray(userValue))
  )
    return;
  if (isMap(projectValue) && isMap(userValue)) {
    for (const key of Object.keys(projectValue))
      yield* compareValues(projectValue[key], userValue[key], [...path, key]);
    return;
  }
  const source = SETTING_BY_KEY[path[0] ?? ""] ?? "the server's name";
  const type = Array.isArray(projectValue) ? "list" : "map";
  yield typeof projectValue === "object"
    ? `Make its ${path.join(".")} a ${type}, so that it merges with the one for ${source}.`
    : `Remove its ${path.join(".")}: the stack sets that key for ${source}.`;
}

function* findKeyConflicts(node: NodeValues, config: CloudConfig): Iterable<string> {
  const { ssh, trustedCas, waitTimeoutSeconds } = node.spec;
  // The project's value is only a default.
  const { manage_etc_hosts: _, ...projectConfig } = buildHostConfig(node);
  yield* compareValues(projectConfig, config, []);
  if ("ca-certs" in config && trustedCas.length > 0) yield "Rename its ca-certs to ca_certs, to merge with trustedCas.";
  if (config.allow_public_ssh_keys === false && ssh.keyPair) {
    yield "Remove its allow_public_ssh_keys, or ssh.keyPair: that key would not be installed.";
  }
  if (isMap(config.swap) && config.swap.size) yield "Remove its swap: the boot disables swap for the kubelet.";
  const state = config.power_state;
  if (isMap(state) && state.condition !== false && getRebootDelay(state) * 60 >= waitTimeoutSeconds) {
    yield `Shorten its power_state.delay: the node must join within waitTimeoutSeconds (${waitTimeoutSeconds}).`;
  }
}

function* findFileConflicts(node: NodeValues, config: CloudConfig, projectPaths: readonly string[]): Iterable<string> {
  const { spec, nodeSpec } = node;
  const generatedPaths = [...KUBEADM_PATHS, ...(nodeSpec.isControlPlane ? CONTROL_PLANE_PATHS : [])];
  const copiedPaths = [
    ...(projectPaths.includes(KUBELET_CREDENTIALS_PATH) ? ["/var/lib/kubelet/config.json"] : []),
    ...(projectPaths.includes(`${HOST_CONFIG_DIRECTORY}/keepalived.conf`) ? ["/etc/keepalived/keepalived.conf"] : []),
  ];
  for (const [index, entry] of getListValue(config, "write_files").entries()) {
    if (!isMap(entry)) continue;
    const path = posix.resolve("/", String(entry.path));
    const prefix = `Its write_files[${index}] writes ${path}`;
    if (
      OWNED_DIRECTORIES.some((directory) => isWithin(path, directory)) ||
      generatedPaths.some((pattern) => pattern.test(path)) ||
      copiedPaths.includes(path)
    ) {
      yield `${prefix}, which the boot or kubeadm manages. Use another path; kubelet flags go in /etc/default/kubelet.`;
    } else if (projectPaths.includes(path) && entry.append !== true) {
      yield `${prefix}, replacing the stack's file. Set append to true, or use a drop-in such as /etc/containerd/conf.d/NAME.toml.`;
    } else if (spec.network.cni === "routed" && /^\/etc\/cni\/net\.d\/[^/]+\.(conf|conflist|json)$/.test(path)) {
      yield `${prefix}, which would replace the routed pod network. Remove it, or set network.cni to none.`;
    }
  }
}

function* findMountConflicts(
  { nodeSpec }: NodeValues,
  config: CloudConfig,
  projectPaths: readonly string[],
): Iterable<string> {
  for (const [index, entry] of getListValue(config, "mounts").entries()) {
    const [, target, type, options] = entry as readonly unknown[];
    // An entry with no mount point removes one of cloud-init's defaults.
    if (typeof target !== "string") continue;
    const prefix = `Its mounts[${index}]`;
    if (type === "swap") yield `${prefix} is swap, which the boot disables for the kubelet. Remove it.`;
    if (!target.startsWith("/")) continue;
    const mountPoint = posix.resolve(target);
    const isCovered = (path: string): boolean => isWithin(path, mountPoint);
    // cloud-init writes files before it mounts.
    const hiddenPath = [...projectPaths, "/var/lib/cloud/instance", HOST_STATE_DIRECTORY].find(isCovered);
    const executablePath = String(options).split(",").includes("noexec") && EXECUTABLE_DIRECTORIES.find(isCovered);
    if (hiddenPath) {
      yield `${prefix} on ${mountPoint} would hide ${hiddenPath}. Use another mount point, such as /var/lib/containerd.`;
    } else if (executablePath) {
      yield `${prefix} on ${mountPoint} is noexec, and the node runs binaries in ${executablePath}. Remove that option.`;
    } else if (Object.values(filterLocalVolumes(nodeSpec, true)).some(({ path }) => path === mountPoint)) {
      yield `${prefix} on ${mountPoint} is the path of a Cinder volume in localVolumes. Remove one of the two.`;
    }
  }
}

export function findPartConflicts(node: NodeValues): ValidationError[] {
  if (node.nodeSpec.cloudInit.length === 0) return [];
  const projectPaths = Object.values(listFilesByPart(node)).flatMap((files) => files.map(({ path }) => path));
  return listUserParts(node.nodeSpec.cloudInit).flatMap(({ index, content, config }) =>
    [
      ...findKeyConflicts(node, config),
      ...findFileConflicts(node, config, projectPaths),
      ...findMountConflicts(node, config, projectPaths),
    ].map((hint) => ({ key: `${getPoolSettingsKey(node.nodeSpec)}.cloudInit[${index}]`, value: content, hint })),
  );
}
