/** `CHAOS_SEED` is the first seed, and `CHAOS_COUNT` the number of sequences. Each starts from the last's state. */
import { appendFileSync } from "node:fs";
import { expect, test } from "vitest";
import { expectConsistent, getClusterUid } from "../live/support/cloud.ts";
import { get, isReady, kubectl, LAB_STATE, openstack } from "../live/support/commands.ts";
import { deployShop, expectWritesStored, probeShop, removeShop, startWriteLoad } from "../live/support/load.ts";
import { deployStore, readStore, removeStore } from "../live/support/local-data.ts";
import { readOutputs, tryPulumi, up } from "../live/support/stack.ts";
import { cloud, FAULTS, listNeutron, listServers, readInventoryPaths } from "./faults.ts";
import { buildSettings, describeSequence, generateSequence, INITIAL_TOGGLES } from "./sequences.ts";

const FIRST_SEED = Number(process.env.CHAOS_SEED ?? 1);
const SEEDS = Array.from({ length: Number(process.env.CHAOS_COUNT ?? 30) }, (_, index) => FIRST_SEED + index);
const RECOVERY_POLL = { timeout: 180_000, interval: 2000 };

const campaign = { toggles: INITIAL_TOGGLES, applied: INITIAL_TOGGLES, objectPaths: [] };
let stack;
let baseline;

const appendLog = (text) => appendFileSync(`${LAB_STATE}/chaos.log`, `${new Date().toISOString()} ${text}\n`);

async function countResources() {
  const [floatingIps, rules, groups, ports, volumes] = await Promise.all([
    ...["floatingips", "security-group-rules", "security-groups", "ports"].map((name) => listNeutron(name)),
    cloud.list("volume", "/volumes/detail", "volumes"),
  ]);
  return {
    floatingIps: floatingIps.length,
    rules: rules.length,
    groups: groups.length,
    otherPorts: ports.length - stack.nodes.length,
    volumeIds: volumes.map(({ id }) => id),
  };
}

test("the cluster runs an app with a disruption budget, and one with a bound volume", async () => {
  stack = await up(buildSettings(campaign.toggles));
  await deployShop(stack);
  const data = await deployStore();
  campaign.objectPaths = await readInventoryPaths();
  baseline = { data, uid: await getClusterUid(), counts: await countResources() };
});

/** `pulumi up`, and the remedy that it prints for a server that is powered off. */
async function runDocumentedStep() {
  const settings = buildSettings(campaign.toggles);
  const first = await tryPulumi("up", settings);
  const stopped = (await listServers()).filter(({ status }) => status === "SHUTOFF");
  if (stopped.length === 0) return first;
  for (const { name } of stopped) {
    expect(first.output).toContain(`openstack server start ${name}`);
    await openstack("server", "start", name);
  }
  await readOutputs();
  const isNodeReady = ({ name }) => get("node", name).then(isReady, () => false);
  for (const server of stopped) await expect.poll(() => isNodeReady(server), RECOVERY_POLL).toBe(true);
  // It may fail only for a roll while another node is down, or for an addon that has no other node to run on.
  if (first.code !== 0) expect(first.output).toMatch(/Start what is down|Unschedulable/);
  return tryPulumi("up", settings);
}

async function expectHealthy() {
  await expect.poll(() => expectConsistent(stack).then(() => true), RECOVERY_POLL).toBe(true);
  await expect.poll(() => probeShop(stack), RECOVERY_POLL).toBe(true);
  await expect.poll(readStore, RECOVERY_POLL).toBe(baseline.data);
  const lookUp = ["exec", "deployment/store", "--", "nslookup", "shop.default.svc.cluster.local"];
  await expect.poll(() => kubectl(...lookUp), RECOVERY_POLL).toMatch(/Name:\s+shop/);
  expect(await getClusterUid()).toBe(baseline.uid);
  expect(await countResources()).toEqual(baseline.counts);
  const { code, output } = await tryPulumi("preview", buildSettings(campaign.toggles), "--expect-no-changes");
  expect(output).not.toContain("warning:");
  expect(code, output).toBe(0);
}

const sequences = await Promise.all(SEEDS.map(generateSequence));
const cases = sequences.map((steps, index) => [SEEDS[index], describeSequence(steps), steps]);

test.for(cases)("seed %i: %s", async ([seed, , steps]) => {
  const writer = startWriteLoad(stack);
  try {
    for (const step of steps) {
      appendLog(`seed ${seed}: ${describeSequence([step])}: ${(await FAULTS[step.type](step, campaign)) || "done"}`);
    }
    const { code, output } = await runDocumentedStep();
    expect(code, output.slice(-6000)).toBe(0);
  } finally {
    await writer.stop();
  }
  campaign.applied = campaign.toggles;
  stack = await readOutputs();
  await expectHealthy();
  await expectWritesStored(writer);
  appendLog(`seed ${seed}: passed, with ${writer.acknowledged.length} acknowledged writes`);
});

test("the apps are removed, and the stack returns to its own settings", async () => {
  await Promise.all([removeShop(), removeStore()]);
  await expectConsistent(await up());
});
