/** The plan's fixtures. An observed state is discovery's result: `{ cloud, cluster }`, plus `backup` in a restore. */

import { INITIALIZED_TAG, METADATA_KEYS, OWNER_TAG_PREFIX } from "../../../components/contracts/identifiers.ts";
import { listSecurityGroupRules } from "../../../components/model/firewall.ts";
import { isControlPlane } from "../../../components/model/node-state.ts";
import { getPortName, listVips } from "../../../components/model/vips.ts";
import { makePlan } from "../../../components/plan/plan.ts";
import { getAddressAt } from "../../../components/util/ip.ts";
import { buildSpec } from "./settings.ts";

export const buildImage = (id, name) => ({ id, name, minRamMiB: 0, minDiskGiB: 0 });
export const UNREACHABLE = { reachable: false, reason: "no answer" };

export const buildEmptyState = (cloud = {}) => ({
  cloud: {
    images: [buildImage("image-13", "debian-13"), buildImage("image-24", "ubuntu-24")],
    flavors: [
      { id: "1", name: "m1.tiny", cores: 1, ramMiB: 512, diskGiB: 1 },
      { id: "3", name: "m1.medium", cores: 2, ramMiB: 4096, diskGiB: 40 },
      { id: "4", name: "m1.large", cores: 4, ramMiB: 8192, diskGiB: 80 },
    ],
    externalNetworks: [{ id: "net-1", name: "public" }],
    keyPairs: [],
    apiAddresses: ["203.0.113.1"],
    quotas: {},
    servers: [],
    ports: [],
    floatingIps: [],
    rules: [],
    owned: {},
    volumes: [],
    zones: [],
    existing: { subnets: [], networks: [], routers: [] },
    ...cloud,
  },
  cluster: UNREACHABLE,
});

let suffixCount = 0;

export function planSettings(settings, observedState = buildEmptyState()) {
  const generateSuffix = () => String(++suffixCount).padStart(8, "0");
  return makePlan({ spec: buildSpec(settings), clusterId: "c1", secret: "secret", generateSuffix, ...observedState });
}

/** The server and port that a node's plan creates, once it is Ready. */
export function buildServerAndPort(node, settings = {}) {
  const [id, created] = [`server-${node.nameSuffix}`, node.nameSuffix];
  const { name, imageId, flavorId, stackMetadata, nodeSpec } = node;
  const address = node.address ?? getAddressAt("10.0.0.0/16", 20 + nodeSpec.index);
  const cluster = { name: settings.name ?? "dev" };
  return {
    server: {
      id,
      name,
      status: "ACTIVE",
      created,
      imageId,
      flavorId,
      metadata: { ...stackMetadata, [METADATA_KEYS.state]: "ready" },
    },
    port: { id: `port-${id}`, name: getPortName(cluster, nodeSpec.id), address, created, serverId: id, tags: [] },
  };
}

export const buildNode = ({ id, name }, changes = {}) => ({
  name,
  serverId: id,
  ready: "True",
  message: "kubelet is posting ready status",
  isCordoned: false,
  isDraining: false,
  isLeaving: false,
  ...changes,
});

export const STATIC_POD_COMPONENTS = ["etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"];

/** A healthy cluster on these servers. */
export function buildCluster(servers) {
  const controlPlanes = servers.filter(isControlPlane).map(({ name }) => name);
  const pods = controlPlanes.flatMap((nodeName) =>
    STATIC_POD_COMPONENTS.map((one) => ({ name: `${one}-${nodeName}`, nodeName })),
  );
  return {
    reachable: true,
    claims: new Map(),
    volumeCounts: new Map(),
    records: new Map(servers.map(({ id, name }) => [id, name])),
    nodes: new Map(servers.map((server) => [server.name, buildNode(server)])),
    staticPods: new Map(pods.map((pod) => [pod.name, pod])),
    etcd: { members: controlPlanes.map((name) => ({ id: `member-${name}`, name, isLearner: false })) },
    etcdVersions: new Map(),
    objects: new Map(),
    workloads: [],
    expiry: {},
  };
}

export const listRules = (spec) =>
  listSecurityGroupRules(spec).map(({ from, ...rule }) => ({ ...rule, source: from.group ?? from }));

/** The observed state after a successful `up` with these settings. */
export function buildLiveState(settings = {}, before = buildEmptyState()) {
  const spec = buildSpec(settings);
  const nodes = [...planSettings(settings, before).nodes.values()].map((node) => buildServerAndPort(node, settings));
  const servers = nodes.map(({ server }) => server);
  const [api, ...others] = listVips(spec).map(({ name, address = "10.0.0.2" }) => ({
    id: `port-${name}`,
    name: `dev-${name}`,
    address,
    created: "0",
    serverId: "",
    tags: name === "api" ? [INITIALIZED_TAG] : [],
  }));
  const floatingIps = listVips(spec)
    .filter(({ floating }) => floating)
    .map(({ name }, index) => ({
      id: `ip-${name}`,
      address: `203.0.113.${50 + index}`,
      portId: `port-${name}`,
      tags: [OWNER_TAG_PREFIX + name],
    }));
  const ports = [...nodes.map(({ port }) => port), ...others, api];
  const network = {
    ports,
    floatingIps,
    rules: listRules(spec),
    apiAddress: "203.0.113.50",
    externalNetworkId: "net-1",
  };
  return { cloud: { ...before.cloud, servers, ...network }, cluster: buildCluster(servers) };
}

/** As `kubectl delete node` does: the record stays. */
export function deleteNode({ cluster }, { name }) {
  cluster.nodes.delete(name);
  for (const component of STATIC_POD_COMPONENTS) cluster.staticPods.delete(`${component}-${name}`);
}

export const findServer = ({ cloud }, nodeId) =>
  cloud.servers.find(({ metadata }) => metadata[METADATA_KEYS.nodeId] === nodeId);

/** As `openstack server delete` does: the port stays. */
export function deleteServer(observedState, nodeId) {
  const server = findServer(observedState, nodeId);
  observedState.cloud.servers = observedState.cloud.servers.filter((other) => other !== server);
  observedState.cloud.ports.find(({ serverId }) => serverId === server.id).serverId = "";
}

/** Each node's action by id, except `keep`. */
export const getChanges = ({ nodes }) =>
  Object.fromEntries([...nodes].filter(([, { action }]) => action !== "keep").map(([id, { action }]) => [id, action]));
