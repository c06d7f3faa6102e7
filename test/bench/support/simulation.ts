/** A cluster of one real control plane, and minions simulated by lab/simulator. */
import { statSync, writeFileSync } from "node:fs";
import { awaitSuccess, LAB_STATE, openstack, runCommand, startProcess } from "../../live/support/commands.ts";
import { selectStack, startPulumi } from "../../live/support/stack.ts";

export const [SMALL_NODE_COUNT, LARGE_NODE_COUNT] = (process.env.BENCH_NODES ?? "20,200").split(",").map(Number);

const image = "simulated";

export const buildSimulatedSettings = (nodes) => ({
  controlPlane: { count: 1 },
  minionPools: { default: { count: nodes - 1, image } },
  waitTimeoutSeconds: 3600,
});

export const getStateBytes = () => statSync(`${LAB_STATE}/pulumi/.pulumi/stacks/openstack-k8s/dev.json`).size;

export async function runWithSimulator(task) {
  await selectStack();
  if (!(await openstack("image", "list", "--name", image, "-f", "value"))) {
    writeFileSync(`${LAB_STATE}/image.raw`, Buffer.alloc(1024));
    await openstack("image", "create", "--file", `${LAB_STATE}/image.raw`, "--property", "simulated=true", image);
  }
  const simulator = startProcess("simulate-nodes", []);
  simulator.child.stderr.pipe(process.stderr);
  return task().finally(() => simulator.child.kill());
}

/** Runs `measureLifecycle(nodes)` at both sizes, and records the ratio of each metric that it returns. */
export async function measureAtBothSizes(results, measureLifecycle) {
  const small = await runWithSimulator(() => measureLifecycle(SMALL_NODE_COUNT));
  const large = await runWithSimulator(() => measureLifecycle(LARGE_NODE_COUNT));
  for (const name of Object.keys(large))
    results.add(`${LARGE_NODE_COUNT} / ${SMALL_NODE_COUNT}: ${name.split(",")[0]}`, large[name] / small[name]);
  return { small, large };
}

export function startRun(command, settings, { checkpoints }) {
  const env = { ...process.env, ...(!checkpoints && { PULUMI_SKIP_CHECKPOINTS: "true" }) };
  return startPulumi(command, settings, [], { env });
}

/** Returns the seconds that a command takes, and the peak memory of the engine, the program and the plugins. */
export async function measureCommand(command, settings) {
  const startTime = performance.now();
  const started = startRun(command, settings, { checkpoints: false });
  let kibibytes = 0;
  const sampler = setInterval(async () => {
    const processTree = new Set([started.child.pid]);
    let sum = 0;
    for (const line of (await runCommand("ps", ["-eo", "pid=,ppid=,rss=", "--sort=start_time"])).split("\n")) {
      const [pid, parent, size] = line.trim().split(/ +/).map(Number);
      if (processTree.has(pid) || (processTree.has(parent) && processTree.add(pid))) sum += size;
    }
    kibibytes = Math.max(kibibytes, sum);
  }, 2000);
  await awaitSuccess(started).finally(() => clearInterval(sampler));
  return { seconds: (performance.now() - startTime) / 1000, mebibytes: kibibytes / 1024 };
}
