import { afterAll, beforeAll, expect, test } from "vitest";
import { expectConsistent, findNodesWithAddress } from "./support/cloud.ts";
import { apply, get, kubectl } from "./support/commands.ts";
import { removeShop, runUnderLoad } from "./support/load.ts";
import { buildDisruptionBudget, buildPod, startPods } from "./support/objects.ts";
import { listControlPlanes, listMinions, listServerIds, pulumi, tryPulumi, up } from "./support/stack.ts";

let stack;

beforeAll(async () => {
  stack = await up();
});
afterAll(removeShop);

async function applySettings(settings) {
  const before = stack;
  stack = await runUnderLoad(stack, () => up(settings));
  await expectConsistent(stack);
  return {
    added: listServerIds(stack).filter((id) => !listServerIds(before).includes(id)),
    removed: before.nodes.filter(({ serverId }) => !listServerIds(stack).includes(serverId)),
  };
}

const SCALED_UP = { minionPools: { default: { count: 3 }, batch: { count: 1 } } };

test("a pool scales up and a new one is added, with no token left from before", async () => {
  expect(await kubectl("get", "secrets", "-n", "kube-system", "-o", "name")).not.toContain("bootstrap-token");
  const preview = await pulumi("preview", SCALED_UP);
  const { added, removed } = await applySettings(SCALED_UP);
  for (const log of [preview, stack.log]) {
    const diff = log.slice(log.indexOf("Outputs:"), log.indexOf("Resources:"));
    expect(diff.match(/[-+~] +\[\d\]/g).map((line) => line.replace(/ +/, " "))).toEqual(["+ [5]", "+ [6]"]);
  }
  expect(stack.log).toContain("2 nodes to add: batch-0, default-2");
  expect([added.length, removed]).toEqual([2, []]);
});

test("a drain that a budget blocks fails after the timeout, names the pod, and deletes nothing", async () => {
  const { name } = stack.nodes.find(({ pool }) => pool === "batch");
  await up({ ...SCALED_UP, waitTimeoutSeconds: 10 });
  await startPods(buildPod("precious", { nodeName: name }));
  await apply(buildDisruptionBudget("precious", 1));
  const { code, output } = await tryPulumi("up", { minionPools: { default: { count: 3 } } });
  expect(code).not.toBe(0);
  expect(output).toMatch(new RegExp(`drain of ${name}.*a disruption budget keeps pod default/precious`));
  expect((await get("pod", "precious")).metadata.deletionTimestamp).toBeUndefined();
  await expectConsistent(stack);
  await kubectl("delete", "pdb/precious", "pod/precious");
  stack = await up(SCALED_UP);
});

test("one named node and a whole pool are removed, and no other", async () => {
  const settings = { minionPools: { default: { count: 2, skipIndexes: [0] } } };
  const nodesToRemove = listMinions(stack).filter(({ index }) => index === 0);
  const preview = await pulumi("preview", settings);
  for (const { name } of nodesToRemove) expect(preview).toMatch(new RegExp(`2 nodes to drain and remove: .*${name}`));
  expect(await applySettings(settings)).toEqual({ added: [], removed: nodesToRemove });
});

test("the control plane scales from 3 to 1 and back", async () => {
  const scaledDown = await applySettings({ controlPlane: { count: 1 } });
  expect(scaledDown.removed.filter(({ pool }) => pool === "control-plane")).toHaveLength(2);
  const scaledUp = await applySettings({});
  expect([scaledUp.added.length, scaledUp.removed]).toEqual([2, []]);
  expect(await findNodesWithAddress("10.0.0.2", listControlPlanes(stack))).toHaveLength(1);
});
