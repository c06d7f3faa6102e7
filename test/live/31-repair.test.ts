import { afterAll, beforeAll, expect, test } from "vitest";
import { expectConsistent, getClusterUid } from "./support/cloud.ts";
import { openstack, runCommand } from "./support/commands.ts";
import { removeShop, runUnderLoad } from "./support/load.ts";
import { listControlPlanes, listMinions, listServerIds, tryPulumi, up } from "./support/stack.ts";

let stack;

beforeAll(async () => {
  stack = await up();
});
afterAll(removeShop);

async function expectRepaired(failedNodes, injectFault, ...flags) {
  const [before, uid] = [stack, await getClusterUid()];
  // Until the Node turns NotReady, Services still route to a failed server's pods.
  stack = await runUnderLoad(stack, () => injectFault().then(() => up({}, ...flags)), {
    apiSeconds: 15,
    appSeconds: 60,
  });
  expect(before.nodes.filter(({ serverId }) => !listServerIds(stack).includes(serverId))).toEqual(failedNodes);
  expect(await getClusterUid()).toBe(uid);
  await expectConsistent(stack);
}

test("a deleted control plane and a minion in ERROR are replaced by the next up", async () => {
  const failedNodes = [listControlPlanes(stack)[0], listMinions(stack)[0]];
  await expectRepaired(failedNodes, async () => {
    await openstack("server", "delete", "--wait", failedNodes[0].serverId);
    await runCommand("openstack", [
      "--os-cloud",
      "admin",
      "server",
      "set",
      "--state",
      "error",
      failedNodes[1].serverId,
    ]);
  });
  expect(stack.log).toContain("(it has no server): control-plane-0");
  expect(stack.log).toContain(`(its server is in ERROR): ${failedNodes[1].name}`);
});

test("so is a control plane that a refresh has dropped from the state", async () => {
  const failedNode = listControlPlanes(stack)[1];
  await expectRepaired([failedNode], () => openstack("server", "delete", "--wait", failedNode.serverId), "--refresh");
});

test("settings that a live cluster cannot change are rejected at preview", async () => {
  const { code, output } = await tryPulumi("preview", { name: "other", network: { podCidr: "10.250.0.0/16" } });
  expect(code).not.toBe(0);
  expect(output).toMatch(/name is "other".*Set name to dev/);
  expect(output).toMatch(/network.podCidr is "10.250.0.0\/16".*Set it back to 10.246.0.0\/16/);
});
