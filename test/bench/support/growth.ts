import { pulumi } from "../../live/support/stack.ts";

/** Adds one minion and then ten to the running stack, whose settings are `withExtraMinions(0)`. */
export async function measureScaleUp(results, withExtraMinions) {
  for (const _ of results.rounds) {
    const times = [];
    for (const count of [1, 10]) {
      times.push(await results.measureTimeAndCpu(`add ${count}`, () => pulumi("up", withExtraMinions(count))));
      await results.measureTime(`remove ${count}`, () => pulumi("up", withExtraMinions(0)));
    }
    results.add("add 10 / add 1", times[1] / times[0]);
  }
}
