// Lab extras: conformance-images
import { appendFileSync, readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { KUBECONFIG, LAB_STATE, tryCommand } from "../live/support/commands.ts";
import { up } from "../live/support/stack.ts";

const HOUR_MS = 3_600_000;
const FOCUS = process.env.CONFORMANCE_FOCUS ?? "";

beforeAll(() => up(JSON.parse(process.env.CONFORMANCE_SETTINGS ?? "{}")));

/** Returns the tests that ran. Their output goes to the lab's conformance.log. */
async function runConformance(labelFilter, processCount) {
  const report = `${LAB_STATE}/conformance-${processCount}.json`;
  const { output } = await tryCommand("ginkgo", [
    ...[`--label-filter=Conformance && ${labelFilter}`, `--focus=${FOCUS}`, `--procs=${processCount}`],
    ...["--no-color", "--silence-skips", "--timeout=2h", `--json-report=${report}`, `${LAB_STATE}/clients/e2e.test`],
    ...["--", `--kubeconfig=${KUBECONFIG}`, "--provider=skeleton", "--disable-log-dump"],
  ]);
  appendFileSync(`${LAB_STATE}/conformance.log`, output);
  const [{ SpecReports }] = JSON.parse(readFileSync(report, "utf8"));
  return SpecReports.filter(
    ({ LeafNodeType, State, NumAttempts }) => LeafNodeType === "It" && (State !== "skipped" || NumAttempts > 0),
  );
}

test.for([
  ["parallel", "!Serial", 12],
  ["serial", "Serial", 1],
])("upstream's %s conformance tests pass", { timeout: 2 * HOUR_MS }, async ([, filter, processCount], { annotate }) => {
  const results = await runConformance(filter, processCount);
  const failures = results.filter(({ State }) => State !== "passed");
  await annotate(`${results.length - failures.length} of ${results.length} passed`);
  if (!FOCUS) expect(results.length).toBeGreaterThan(0);
  expect(failures.map(({ LeafNodeText, Failure }) => `${LeafNodeText}: ${Failure?.Message.slice(0, 300)}`)).toEqual([]);
});
