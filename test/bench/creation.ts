/** Time until all Nodes and default addons are Ready: the product, Cluster API's order, and a one-node lower bound. */
import { writeFileSync } from "node:fs";
import { awaitSuccess } from "../live/support/commands.ts";
import { destroy, readOutputs, selectStack, startPulumi } from "../live/support/stack.ts";
import { RESULTS_DIRECTORY } from "./support/results.ts";
import { loadSettingsWithChanges, selectBaselineStack, withMinions } from "./support/stacks.ts";
import { drawTimeline, recordRun } from "./support/timeline.ts";

const LOWER_BOUND_SETTINGS = { controlPlane: { count: 1 }, ...withMinions(0) };

async function measureProduct(results) {
  await selectStack();
  let times;
  const time = await results.measureTimeAndCpu("up", async () => {
    const run = startPulumi("up");
    times = await recordRun(run);
    await awaitSuccess(run);
  });
  writeFileSync(`${RESULTS_DIRECTORY}/${results.name}.times.json`, JSON.stringify(times, null, 1));
  writeFileSync(`${RESULTS_DIRECTORY}/${results.name}.svg`, drawTimeline(times, (await readOutputs()).nodes));
  await results.measureTime("destroy", destroy);
  return time;
}

async function measureSerialOrder(results, label, changes) {
  const { pulumi } = await selectBaselineStack("serial-order", {
    SETTINGS: JSON.stringify(loadSettingsWithChanges(changes)),
  });
  const time = await results.measureTimeAndCpu(label, () => pulumi("up"));
  await pulumi("destroy");
  return time;
}

export default async function (results, delayBoots) {
  await destroy();
  delayBoots();
  for (const _ of results.rounds) {
    const productSeconds = await measureProduct(results);
    results.add(
      "up / Cluster API's order",
      productSeconds / (await measureSerialOrder(results, "Cluster API's order", {})),
    );
    results.add(
      "up / the floor",
      productSeconds / (await measureSerialOrder(results, "the floor", LOWER_BOUND_SETTINGS)),
    );
  }
}
