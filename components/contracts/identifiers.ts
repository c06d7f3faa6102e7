/** What the stack writes on cloud resources, so that discovery identifies them. Live clusters carry these. */

/** The prefix of the server metadata keys that the stack reserves. */
export const METADATA_PREFIX = "openstack_k8s_";

/** Keys of Nova server metadata. */
export const METADATA_KEYS = {
  cluster: `${METADATA_PREFIX}cluster`,
  nodeId: `${METADATA_PREFIX}slot`,
  /** The name suffix, generated for each server. A new value makes the engine replace the server. */
  nameSuffix: `${METADATA_PREFIX}incarnation`,
  revision: `${METADATA_PREFIX}revision`,
  /** The immutable settings, as JSON. */
  immutableSettings: `${METADATA_PREFIX}fixed`,
  /** The cluster's network placement, as JSON. */
  placement: `${METADATA_PREFIX}site`,
  /** For a server that boots from a volume, of which Nova shows no image. */
  image: `${METADATA_PREFIX}image`,
  /** A Cinder volume's directory on its node. */
  path: `${METADATA_PREFIX}path`,
  kubernetes: `${METADATA_PREFIX}kubernetes`,
  /** The versions of containerd, runc and the CNI plugins that the server installed, as JSON. */
  software: `${METADATA_PREFIX}software`,
  /** The generations of the keys that the server trusts, as JSON. Absent before the first rotation. */
  keys: `${METADATA_PREFIX}keys`,
  /** `ready` or `failed`, set by the wait condition. */
  state: `${METADATA_PREFIX}state`,
} as const;

/** Nova limits a value to 255 characters, so a longer one continues under `KEY.1`, `KEY.2`... */
export const splitMetadataValue = (key: string, value: string): Record<string, string> =>
  Object.fromEntries((value.match(/.{1,255}/gs) ?? []).map((part, index) => [index ? `${key}.${index}` : key, part]));

export function readMetadataValue(
  { metadata }: { metadata: Readonly<Record<string, string | undefined>> },
  key: string,
): string {
  let value = metadata[key] ?? "";
  for (let index = 1; metadata[`${key}.${index}`]; index++) value += metadata[`${key}.${index}`];
  return value;
}

/** The description of each Neutron resource. */
export const getResourceDescription = (clusterId: string): string => `openstack-k8s ${clusterId}`;

/** Tags of the API's port. They outlive every server, and a lost write of the stack's state. */
export const INITIALIZED_TAG = "founded";
export const INIT_NODE_TAG_PREFIX = "founder:";
export const RESTORED_TAG_PREFIX = "restored:";
export const RESTORE_NODE_TAG_PREFIX = "restorer:";
/** Tags a port or floating IP that replaces another. A new value is what makes the engine replace the resource. */
export const GENERATION_TAG_PREFIX = "generation:";
/** Tags a floating IP with its node spec id or VIP name, since it has no name and can lose its port. */
export const OWNER_TAG_PREFIX = "owner:";

/** Keys on Kubernetes objects. */
export const LABELS = {
  addon: "openstack-k8s.io/addon",
  pool: "openstack-k8s.io/pool",
  server: "openstack-k8s.io/server",
  nodeId: "openstack-k8s.io/slot",
  volume: "openstack-k8s.io/volume",
  cinderVolume: "openstack-k8s.io/disk",
  leaving: "openstack-k8s.io/leaving",
} as const;

/** On each Node that has the runtime handler `name`. */
export const getRuntimeLabel = (name: string): string => `openstack-k8s.io/runtime-${name}`;

/** The ConfigMap in kube-system that records a node's server and address. */
export const getNodeRecordName = (node: string): string => `node-record-${node}`;

export const ANNOTATIONS = {
  /** On a Node that a drain has cordoned, so that a later run can tell that from an operator's cordon. */
  draining: "openstack-k8s.io/draining",
  /** On an addon's object that a run has restored. */
  generation: "openstack-k8s.io/generation",
} as const;

/** The ConfigMap in kube-system that lists what the last `up` declared. */
export const INVENTORY_NAME = "openstack-k8s-inventory";

/** The user's name in a provider's kubeconfig, by which its copies are identified. */
export const getStackUserName = (clusterId: string): string => `openstack-k8s-${clusterId}`;
