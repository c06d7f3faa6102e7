/**
 * Neutron's OVN driver loses parents of a virtual port when they are created together. `SKIP_UPDATE=1` disables the
 * stack's workaround, to show that the lab reproduces the race.
 */
import { rmSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { expectEmptyProject } from "./support/cloud.ts";
import { listResources, runCommand } from "./support/commands.ts";
import { destroy } from "./support/stack.ts";

const ROUND_COUNT = 20;
const [CONTROL_PLANE_COUNT, MINION_COUNT] = [3, 8];
const SETTINGS = {
  name: "vips",
  flavor: "m1.small",
  controlPlane: { count: CONTROL_PLANE_COUNT },
  minionPools: { default: { count: MINION_COUNT } },
  addons: { loadBalancers: { addresses: 2 } },
};

const cwd = "test/live/support/virtual-ports";
const env = { ...process.env, SETTINGS: JSON.stringify(SETTINGS) };
const runPulumi = (...args) => runCommand("pulumi", [...args, "--non-interactive"], { cwd, env });

beforeAll(async () => {
  await destroy();
  await runPulumi("stack", "select", "--create", "vips");
});

afterAll(async () => {
  await runPulumi("stack", "rm", "--yes");
  rmSync(`${cwd}/Pulumi.vips.yaml`, { force: true });
  await expectEmptyProject();
});

async function listVirtualParents(portId) {
  const value = await runCommand("ovn-nbctl", [
    "--if-exists",
    "get",
    "Logical_Switch_Port",
    portId,
    "options:virtual-parents",
  ]);
  return (value.match(/[0-9a-f-]{36}/g) ?? []).sort();
}

test.for(Array.from({ length: ROUND_COUNT }, (_, index) => index + 1))(
  "every VIP has all of its parents, round %i",
  async () => {
    onTestFinished(() => runPulumi("destroy", "--yes", "--skip-preview"), 600_000);
    await runPulumi("up", "--yes", "--skip-preview", "--parallel", "32");
    const ports = await listResources("port");
    const listIds = (prefix) =>
      ports
        .filter(({ Name }) => Name.startsWith(`vips-${prefix}`))
        .map(({ ID }) => ID)
        .sort();
    const [controlPlanes, minions] = [listIds("control-plane-"), listIds("default-")];
    expect([controlPlanes.length, minions.length]).toEqual([CONTROL_PLANE_COUNT, MINION_COUNT]);

    const expected = { api: controlPlanes, ingress: minions, balancer0: minions, balancer1: minions };
    const actual = await Promise.all(
      Object.keys(expected).map(async (vip) => [vip, await listVirtualParents(listIds(vip)[0])]),
    );
    expect(Object.fromEntries(actual)).toEqual(expected);
  },
);
