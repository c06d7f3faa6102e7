/** 20 and 200 simulated nodes. The engine writes its state only at the end of a run; state-writes.ts has the rest. */
import { destroy, pulumi } from "../live/support/stack.ts";
import { createBareStack } from "./support/bare.ts";
import { getPeakCallRate } from "./support/lab.ts";
import {
  buildSimulatedSettings,
  getStateBytes,
  LARGE_NODE_COUNT,
  measureAtBothSizes,
  measureCommand,
  SMALL_NODE_COUNT,
} from "./support/simulation.ts";
import { createTofuPlanner } from "./support/tofu.ts";

/** These measurements are short, so all rounds run on the same cluster. */
async function compareWithBaselines(results, settings) {
  const [runBareStack, runTofuPlan] = [await createBareStack(), await createTofuPlanner()];
  for (const _ of results.rounds) {
    const offline = await results.measureTime("tofu plan -refresh=false", () => runTofuPlan("-refresh=false"));
    for (const command of ["preview", "up"]) {
      const productSeconds = await results.measureTime(`no-op ${command}`, () =>
        pulumi(command, settings, "--expect-no-changes"),
      );
      await results.measureTime(`bare no-op ${command}`, () => runBareStack(command, "--expect-no-changes"));
      results.add(`no-op ${command} / tofu plan -refresh=false`, productSeconds / offline);
    }
    const online = await results.measureTime("tofu plan", () => runTofuPlan());
    results.add(
      "refresh / tofu plan",
      (await results.measureTime("refresh", () => pulumi("refresh", settings))) / online,
    );
  }
}

async function measureLifecycle(results, nodes, withBaselines) {
  const [settings, metrics, startTime] = [buildSimulatedSettings(nodes), {}, Date.now()];
  const measureAndRecord = async (command) => {
    const { seconds, mebibytes } = await measureCommand(command, settings);
    metrics[`${command}, s`] = results.add(`${nodes} nodes: ${command}, s`, seconds);
    return mebibytes;
  };
  metrics["memory, MiB"] = results.add(`${nodes} nodes: memory, MiB`, await measureAndRecord("up"));
  metrics["state, KB"] = results.add(`${nodes} nodes: state, KB`, getStateBytes() / 1000);
  results.add(`${nodes} nodes: most calls to Nova a second`, getPeakCallRate(startTime));
  await measureAndRecord("refresh");
  if (withBaselines) await compareWithBaselines(results, settings);
  await measureAndRecord("destroy");
  return metrics;
}

export default async function (results) {
  await destroy();
  for (const round of results.rounds) {
    const { small, large } = await measureAtBothSizes(results, (nodes) =>
      measureLifecycle(results, nodes, nodes === LARGE_NODE_COUNT && round === 0),
    );
    results.add(
      "state for each node, KB",
      (large["state, KB"] - small["state, KB"]) / (LARGE_NODE_COUNT - SMALL_NODE_COUNT),
    );
  }
}
