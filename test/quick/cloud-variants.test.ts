/** Clouds that are configured differently from the lab. */
import { describe, expect, test } from "vitest";
import { OpenStack } from "../../components/clients/openstack/client.ts";
import { discoverCloudInventory } from "../../components/discovery/cloud-inventory.ts";
import { discoverOwnedResources } from "../../components/discovery/owned-resources.ts";
import { getBootMonitor } from "../../components/operations/boot-monitor.ts";
import { ClusterSession } from "../../components/operations/session.ts";
import { listFailedVolumes } from "../../components/plan/volumes.ts";
import * as preparation from "../../components/provider/handlers/preparation.ts";
import { runCommand, startHttpServer } from "./support/machine.ts";
import {
  buildEmptyState,
  buildLiveState,
  deleteServer,
  getChanges,
  planSettings,
  UNREACHABLE,
} from "./support/observed-state.ts";
import { buildPoolSettings, buildSpec, catchSettingsError } from "./support/settings.ts";

const COLLECTIONS = ["images", "flavors", "networks", "servers", "ports", "routers", "floatingips", "security_groups"];
const EMPTY_LISTS = Object.fromEntries(COLLECTIONS.map((name) => [name, []]));

async function serveCloud(handler) {
  const { url, requests } = await startHttpServer((call) => handler(call) ?? EMPTY_LISTS);
  const endpoints = { compute: url, network: url, image: url };
  return { cloud: new OpenStack({ token: "t", projectId: "p", identity: url, endpoints, tls: {} }), requests };
}

test("with unified limits, Nova's 0 rejects nothing, and its other limits still do", async () => {
  async function discoverState(maxTotalInstances) {
    const absolute = {
      maxTotalInstances,
      maxTotalCores: 0,
      maxTotalRAMSize: 0,
      maxServerGroups: 0,
      maxServerGroupMembers: 0,
    };
    const { cloud } = await serveCloud(() => ({ ...EMPTY_LISTS, limits: { absolute }, quota: {} }));
    return buildEmptyState({ quotas: (await discoverCloudInventory(cloud, buildSpec())).quotas });
  }
  expect(planSettings({}, await discoverState(0)).nodes.size).toBe(5);
  const limited = await discoverState(4);
  expect(catchSettingsError(() => planSettings({}, limited)).validationErrors).toMatchObject([
    { key: "The project's quota of servers", value: 4 },
  ]);
});

describe("with reclaim_instance_interval", () => {
  test("discovery frees a soft-deleted server's port, and no other", async () => {
    const ports = ["soft", "other"].map((id) => ({ id, name: `dev-${id}`, fixed_ips: [], device_id: id }));
    const responses = {
      "/ports": { ports },
      "/servers/soft": { server: { status: "SOFT_DELETED" } },
      "/servers/other": { server: { status: "ACTIVE" } },
    };
    const { cloud } = await serveCloud(({ path }) => responses[path]);
    expect(await discoverOwnedResources(cloud, "c1", buildSpec(), () => {})).toMatchObject({
      softDeletedIds: ["soft"],
      ports: [{ serverId: "" }, { serverId: "other" }],
    });
  });

  test("a run force-deletes that server before it creates the replacement", async () => {
    const observedState = buildLiveState();
    deleteServer(observedState, "default-0");
    const plan = planSettings({}, { ...observedState, cloud: { ...observedState.cloud, softDeletedIds: ["soft"] } });
    expect(getChanges(plan)).toEqual({ "default-0": "repair" });

    let isReclaimed = false;
    const { cloud, requests } = await serveCloud(({ method }) => {
      isReclaimed ||= method === "POST";
      return isReclaimed && method === "GET" ? [404, {}] : { server: { status: "SOFT_DELETED" } };
    });
    const { softDeletedIds } = plan.network;
    await preparation.create({}, { session: { cloud: cloud.access }, deadServers: [], softDeletedIds });
    expect(requests.slice(-2)).toMatchObject([
      { method: "POST", path: "/servers/soft/action", body: { forceDelete: null } },
      { method: "GET", path: "/servers/soft" },
    ]);
  });
});

test.for([
  ["south", { token: "token-1", projectId: "p", region: "north", identity: expect.stringMatching(/\d\/v3$/) }],
  ["north", { message: expect.stringContaining("the OpenStack provider failed") }],
])(
  "in region north with Keystone in %s, a failed lookup of the provider gives %j",
  async ([keystoneRegion, expected]) => {
    const { url } = await startHttpServer((_, response) => {
      response.setHeader("X-Subject-Token", "token-1");
      const catalog = ["compute", "network", "image", "identity"].map((type) => ({
        type,
        endpoints: [
          { interface: "public", url: `${url}/${type}`, region: type === "identity" ? keystoneRegion : "north" },
        ],
      }));
      return { token: { project: { id: "p" }, catalog } };
    });
    const env = { OS_AUTH_URL: url, OS_USER_ID: "u", OS_PASSWORD: "p", OS_PROJECT_ID: "p", OS_REGION_NAME: "north" };
    const { stdout, stderr } = await runCommand(process.execPath, ["test/quick/support/cloud-access.ts"], { env });
    expect(JSON.parse(stdout), stderr).toMatchObject(expected);
  },
);

describe("after a 404 for the console log", () => {
  async function readConsole(isControlPlane, serverResponse) {
    const { cloud } = await serveCloud(({ method }) => (method === "POST" ? [404, {}] : serverResponse));
    const boot = getBootMonitor(new ClusterSession(), { serverId: "s1", name: "node-1", isControlPlane, urn: "" });
    boot.poll(cloud);
    await expect.poll(() => boot.error, { timeout: 10_000 }).toBeDefined();
    return { boot, check: () => boot.poll(cloud) };
  }
  const ACTIVE = { server: { status: "ACTIVE" } };

  test.for([
    [ACTIVE, "Set consoleLog to false"],
    [[404, {}], "The server of node-1 was deleted"],
  ])("a control plane for which Nova returns %j fails with: %s", async ([serverResponse, message]) => {
    expect((await readConsole(true, serverResponse)).check).toThrow(message);
  });

  test("a minion continues, and a timeout names its log directory", async () => {
    const { boot, check } = await readConsole(false, ACTIVE);
    expect(check).not.toThrow();
    expect(boot.consoleTail).toContain("/var/log/openstack-k8s on node-1");
  });
});

test("a volume in ERROR is replaceable only if the cluster was never offered it", () => {
  const volumes = Object.entries({ new: "error", offered: "error", growing: "error_extending" }).map(
    ([id, status]) => ({
      id,
      status,
      nodeId: "web-0",
      path: `/${id}`,
    }),
  );
  const { cluster } = buildLiveState(buildPoolSettings({}));
  cluster.volumeCounts.set("offered", 1);
  const listIds = (...args) => listFailedVolumes({ volumes }, ...args).map(({ id }) => id);
  expect(listIds(cluster, true)).toEqual(["new"]);
  expect(listIds(UNREACHABLE, true)).toEqual([]);
  expect(listIds(UNREACHABLE, false)).toEqual(["new", "offered"]);
});
