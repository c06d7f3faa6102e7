import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, expect, test } from "vitest";
import { expectConsistent, findNodesWithAddress } from "./support/cloud.ts";
import { onServer } from "./support/commands.ts";
import { listControlPlanes, up } from "./support/stack.ts";

let stack;
const findVipNodes = () => findNodesWithAddress("10.0.0.2", listControlPlanes(stack));

/** Runs `task(vipNode)` while `processName` on the VIP's node accepts connections but does not respond. */
async function runWhileStopped(processName, task) {
  await expect.poll(findVipNodes).toHaveLength(1);
  const [vipNode] = await findVipNodes();
  const pid = await onServer(vipNode.name, `pidof ${processName}`);
  await onServer(vipNode.name, `kill -STOP ${pid}`);
  await task(vipNode).finally(() => onServer(vipNode.name, `kill -CONT ${pid}`));
}

beforeAll(async () => {
  stack = await up();
});

const PROCESS_NAMES = ["kube-apiserver", "etcd"];

test.for(PROCESS_NAMES)("a slow %s does not move the API's VIP, so connections stay open", async (processName) => {
  await runWhileStopped(processName, async (vipNode) => {
    await sleep(14_000);
    expect(await findVipNodes()).toEqual([vipNode]);
  });
  // The grace period starts again at the next successful check.
  await sleep(5000);
});

test.for(PROCESS_NAMES)("the VIP moves when %s stays unresponsive", async (processName) => {
  await runWhileStopped(processName, async (vipNode) => {
    await expect.poll(findVipNodes).toSatisfy((vipNodes) => vipNodes.length === 1 && vipNodes[0] !== vipNode);
  });
  await expect.poll(() => expectConsistent(stack).then(() => true)).toBe(true);
});
