/** The overhead of the product's code and API calls in a no-op run, with 3 control planes and 2 minions. */
import { pulumi, up } from "../live/support/stack.ts";
import { createBareStack } from "./support/bare.ts";

export default async function (results) {
  await up();
  const runBareStack = await createBareStack();
  for (const _ of results.rounds) {
    for (const command of ["preview", "up"]) {
      const productSeconds = await results.measureTime(command, () => pulumi(command, {}, "--expect-no-changes"));
      const baselineSeconds = await results.measureTime(`bare ${command}`, () =>
        runBareStack(command, "--expect-no-changes"),
      );
      results.add(`added to ${command}, s`, productSeconds - baselineSeconds);
    }
    await results.measureTime("refresh", () => pulumi("refresh"));
  }
}
