/** Replacing every server of 3+2, against five times the join of one minion. */
import { startWriteLoad } from "../live/support/load.ts";
import { destroy, pulumi, up } from "../live/support/stack.ts";
import { withMinions } from "./support/stacks.ts";

export default async function (results, delayBoots) {
  const stack = await up();
  delayBoots();
  for (const round of results.rounds) {
    const [from, to] = [round, round + 1].map((roundIndex) => ({ flavor: roundIndex % 2 ? "m1.medium" : "m1.small" }));
    const joinSeconds = await results.measureTime("one join", () => pulumi("up", { ...from, ...withMinions(3) }));
    await pulumi("up", from);
    const { stop } = startWriteLoad(stack);
    const rolloutSeconds = await results.measureTime("roll", () => pulumi("up", to));
    results.add("the API's longest gap, s", await stop());
    results.add("roll / five joins", rolloutSeconds / (5 * joinSeconds));
  }
  await destroy();
}
