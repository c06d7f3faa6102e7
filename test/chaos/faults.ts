/** Applies one step of a sequence to the lab. A fault whose target no longer exists does nothing. */
import { setTimeout as sleep } from "node:timers/promises";
import { ignoreStatus } from "../../components/clients/http/request.ts";
import { OpenStack } from "../../components/clients/openstack/client.ts";
import { resolveAuthOptions } from "../../components/clients/openstack/credentials.ts";
import { login } from "../../components/clients/openstack/keystone.ts";
import { METADATA_KEYS } from "../../components/contracts/identifiers.ts";
import { get, tryKubectl } from "../live/support/commands.ts";
import { recover, startPulumi } from "../live/support/stack.ts";
import { buildSettings } from "./sequences.ts";

export const cloud = new OpenStack({ ...(await login(resolveAuthOptions({}))), settings: {} });

export const listServers = () => cloud.list("compute", "/servers/detail", "servers");
export const listNeutron = (collection, query = {}) =>
  cloud.list("network", `/${collection}`, collection.replaceAll("-", "_"), query);

const findServer = async (nodeId) =>
  (await listServers()).find(({ metadata }) => metadata[METADATA_KEYS.nodeId] === nodeId);
const deleteNeutron = (collection, resource) =>
  resource && cloud.call("network", "DELETE", `/${collection}/${resource.id}`).catch(ignoreStatus(404));
const deletePort = async (owner) => deleteNeutron("ports", (await listNeutron("ports", { name: `dev-${owner}` }))[0]);

/** The API may be unreachable by now, and then the fault is not injected. */
const tryDelete = async (path) =>
  (await tryKubectl("delete", "--raw", path, "--request-timeout=5s")).code === 0 && path;

export const readInventoryPaths = async () =>
  JSON.parse((await get("-n", "kube-system", "configmap", "openstack-k8s-inventory")).data.objects)
    .map(({ path }) => path)
    .sort();

async function stopUp(campaign, delaySeconds, signal) {
  const running = startPulumi("up", buildSettings(campaign.toggles), [], { detached: true });
  const exited = new Promise((resolve) => running.child.on("exit", resolve));
  while (!/ (creating|updating|deleting)/.test(running.output) && running.code === undefined) await sleep(50);
  if ((await Promise.race([exited, sleep(delaySeconds * 1000, "running")])) !== "running") return "up had ended";
  process.kill(-running.child.pid, signal);
  await exited;
  return signal === "SIGKILL" ? recover() : "interrupted";
}

/** Each returns what it did, for the log. */
export const FAULTS = {
  async deleteServer({ nodeId }) {
    const server = await findServer(nodeId);
    if (server) await cloud.deleteServer(server.id);
    return server?.name;
  },
  async stopServer({ nodeId }) {
    const server = await findServer(nodeId);
    if (server?.status !== "ACTIVE") return undefined;
    await cloud.call("compute", "POST", `/servers/${server.id}/action`, { "os-stop": null });
    while ((await cloud.getServerStatus(server.id)) === "ACTIVE") await sleep(500);
    return server.name;
  },
  deletePort: ({ nodeId }) => deletePort(nodeId),
  deleteVirtualPort: ({ owner }) => deletePort(owner),
  deleteFloatingIp: async ({ owner }) =>
    deleteNeutron("floatingips", (await listNeutron("floatingips", { tags: `owner:${owner}` }))[0]),
  async deleteRule({ index }) {
    const getKey = (rule) => `${rule.port_range_min} ${rule.remote_ip_prefix}`;
    const rules = (await listNeutron("security-group-rules"))
      .filter(({ description }) => description?.startsWith("openstack-k8s"))
      .sort((a, b) => getKey(a).localeCompare(getKey(b)));
    const rule = rules[index % rules.length];
    await deleteNeutron("security-group-rules", rule);
    return getKey(rule);
  },
  async deleteNode({ nodeId }) {
    const server = await findServer(nodeId);
    return server && tryDelete(`/api/v1/nodes/${server.name}`);
  },
  deleteObject: ({ index }, { objectPaths }) => tryDelete(objectPaths[index % objectPaths.length]),
  changeSetting({ key }, campaign) {
    campaign.toggles = { ...campaign.toggles, [key]: !campaign.toggles[key] };
  },
  async replaceNode({ nodeId }, campaign) {
    const server = await findServer(nodeId);
    campaign.toggles = { ...campaign.toggles, replaceNodes: server ? [server.name] : [] };
  },
  revert(_, campaign) {
    campaign.toggles = campaign.applied;
  },
  interruptUp: ({ delaySeconds }, campaign) => stopUp(campaign, delaySeconds, "SIGINT"),
  killUp: ({ delaySeconds }, campaign) => stopUp(campaign, delaySeconds, "SIGKILL"),
};
