/** The first `preview` of 100 and of 1,000 nodes, and `check` on the same settings. */
import { awaitSuccess, LAB_STATE, runCommand } from "../live/support/commands.ts";
import { destroy } from "../live/support/stack.ts";
import { startRun } from "./support/simulation.ts";
import { withMinions } from "./support/stacks.ts";

const network = { nodeCidr: "10.0.0.0/21", podCidr: "10.240.0.0/13" };

export default async function (results) {
  await destroy();
  for (const _ of results.rounds) {
    const times = [];
    for (const nodes of [100, 1000]) {
      const settings = { network, ...withMinions(nodes - 3) };
      const runPreview = (checkpoints) => awaitSuccess(startRun("preview", settings, { checkpoints }));
      times.push(await results.measureTime(`${nodes} nodes`, () => runPreview(false)));
      if (nodes === 100)
        await results.measureTime(`${nodes} nodes, with the engine's checkpoints`, () => runPreview(true));
      await results.measureTime(`check, ${nodes} nodes`, () =>
        runCommand("node", ["cli/main.ts", "check", `${LAB_STATE}/Pulumi.live.yaml`]),
      );
    }
    results.add("1000 / 100", times[1] / times[0]);
  }
}
