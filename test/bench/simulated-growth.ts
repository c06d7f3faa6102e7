/** growth.ts with simulated minions, which only sleep for the boot delay and so do not contend for the lab's CPUs. */
import { destroy, up } from "../live/support/stack.ts";
import { measureScaleUp } from "./support/growth.ts";
import { buildSimulatedSettings, runWithSimulator } from "./support/simulation.ts";

export default async function (results, delayBoots) {
  await destroy();
  await runWithSimulator(async () => {
    await up(buildSimulatedSettings(3));
    delayBoots();
    await measureScaleUp(results, (count) => buildSimulatedSettings(3 + count));
    await destroy();
  });
}
