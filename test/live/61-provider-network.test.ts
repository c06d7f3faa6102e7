/** Another project's network, with no floating IPs: the API is behind Octavia, and the user installs the CNI. */
import { beforeAll, expect, test } from "vitest";
import { etcdctl, expectEmptyProject, getClusterUid } from "./support/cloud.ts";
import { get, listResources, openstack } from "./support/commands.ts";
import { parseCredentials, sendRequest, startProbeLoop } from "./support/load.ts";
import { destroy, listControlPlanes, mergeSettings, pulumi, tryPulumi, up } from "./support/stack.ts";

const NETWORK = { network: { subnet: "provider", nodeCidr: "198.51.100.0/24", floatingIps: false } };
const SETTINGS = mergeSettings(NETWORK, {
  api: { mode: "octavia", allowedCidrs: null },
  network: { cni: "none" },
  addons: { ingress: false },
  minionPools: { default: { count: 1 } },
});
let stack;

beforeAll(destroy);

const probeApi = async () =>
  (await sendRequest(`${stack.apiEndpoint}/api/v1/namespaces`, parseCredentials(stack))).status === 200;

test("settings that need allowed address pairs are rejected, with a hint", async () => {
  const { output } = await tryPulumi("preview", NETWORK);
  for (const hint of ["Use octavia.", "install a CNI with an overlay", "Switch off the ingress"])
    expect(output).toContain(hint);
});

test("the nodes join through the load balancer, and wait for a pod network", async () => {
  stack = await up(SETTINGS);
  expect(stack.apiEndpoint).toMatch(/^https:\/\/198\.51\.100\.\d+:6443$/);
  expect([await listResources("floating", "ip"), await listResources("router")]).toEqual([[], []]);
  const { items } = await get("nodes");
  expect(items.map(({ status }) => status.conditions.at(-1).message)).toEqual(
    Array(4).fill(expect.stringContaining("cni plugin not initialized")),
  );
  expect((await etcdctl(listControlPlanes(stack)[0], "member", "list")).split("\n")).toHaveLength(3);
  await pulumi("up", SETTINGS, "--refresh", "--expect-no-changes");
});

test("the API stays available without the init node, which the next up replaces", async () => {
  const uid = await getClusterUid();
  await openstack("server", "delete", "--wait", listControlPlanes(stack)[0].serverId);
  await expect.poll(async () => (await Promise.all(Array.from({ length: 12 }, probeApi))).every(Boolean)).toBe(true);
  stack = await up(SETTINGS, "--refresh");
  expect(await getClusterUid()).toBe(uid);
});

test("control planes are decommissioned while the API responds", async () => {
  const stop = startProbeLoop(probeApi);
  stack = await up(mergeSettings(SETTINGS, { controlPlane: { count: 1 } }));
  expect(await stop()).toBeLessThanOrEqual(10);
  expect((await get("nodes")).items).toHaveLength(2);
});

test("destroy leaves nothing", async () => {
  await destroy();
  await expectEmptyProject();
});
