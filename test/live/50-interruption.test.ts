import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import {
  expectConsistent,
  expectEmptyProject,
  getClusterUid,
  listHypervisorServers,
  readConsoleLog,
} from "./support/cloud.ts";
import { runUnderLoad } from "./support/load.ts";
import { watchOutages } from "./support/outages.ts";
import { destroy, listServerIds, recover, startPulumi, up } from "./support/stack.ts";

const SEED = Number(process.env.SEED ?? 20_270_102);
let randomState = SEED;
function nextRandom() {
  randomState = (randomState * 48_271) % 2_147_483_647;
  return randomState / 2_147_483_647;
}

/** Kills `up` a seeded delay after its output matches `phase`, so that every phase is interrupted on any machine. */
async function killDuring(settings, phase, withinSeconds) {
  const running = startPulumi("up", settings, [], { detached: true });
  while (!phase.test(running.output) && running.code === undefined) await sleep(20);
  await sleep(nextRandom() * withinSeconds * 1000);
  expect(running.code, `up ended before ${phase}, with seed ${SEED}:\n${running.output.slice(-3000)}`).toBeUndefined();
  const exited = new Promise((resolve) => running.child.on("exit", resolve));
  process.kill(-running.child.pid, "SIGKILL");
  await exited;
  console.log(phase, await recover());
}

let stack;

test("a creation that is killed five times ends as one cluster, with no orphaned resource", async () => {
  await destroy();
  await killDuring({}, /networking:Router .* creating/, 1.5);
  await killDuring({}, /networking:Port .* creating/, 1.5);
  await killDuring({}, /compute:Instance .* creating/, 6);
  await killDuring({}, /dev-node-\w+: found/, 2);
  await killDuring({}, /WaitCondition .* creating/, 8);
  stack = await up();
  await expectConsistent(stack);
  expect(
    listHypervisorServers().filter((id) => readConsoleLog(id).includes("openstack-k8s: start found")),
  ).toHaveLength(1);
});

test("a roll that is killed five times finishes, and never has two nodes unavailable", async () => {
  const [before, uid, settings] = [stack, await getClusterUid(), { network: { blockedCidrs: [] } }];
  const stopWatch = watchOutages(stack);
  stack = await runUnderLoad(stack, async () => {
    await killDuring(settings, /Membership .* deleting/, 5);
    await killDuring(settings, /compute:Instance .* creating/, 4);
    await killDuring(settings, /dev-node-\w+: join/, 5);
    await killDuring(settings, /compute:Instance .* deleting/, 2);
    await killDuring(settings, /Membership cluster-default-\d deleting/, 3);
    return up(settings);
  });
  expect(await stopWatch()).toBe(1);
  expect(listServerIds(stack).filter((id) => listServerIds(before).includes(id))).toEqual([]);
  expect(await getClusterUid()).toBe(uid);
  await expectConsistent(stack);
  await destroy();
  await expectEmptyProject();
});
