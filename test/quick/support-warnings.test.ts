import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { resolveSpec } from "../../components/resources/args.ts";
import { listSupportWarnings } from "../../components/spec/support.ts";
import { createTempDirectory, runCommand } from "./support/machine.ts";
import { REQUIRED_SETTINGS } from "./support/settings.ts";

test.each([
  ["1.34.12", "2027-01-08", [/^kubernetesVersion is "1\.34\.12"\. .* 1\.34 ended on 2026-10-27/]],
  ["1.35.12", "2027-02-28T23:59:59Z", []],
  ["1.35.12", "2027-03-01", [/1\.35 ended on 2027-02-28/]],
  ["1.37.4", "2027-01-08", []],
  ["1.38.0", "2027-01-08", [/^kubernetesVersion is "1\.38\.0"\. .* tested up to 1\.37/]],
  ["1.38.0", "2027-12-01", [/tested up to 1\.37/]],
])("Kubernetes %s on %s has the warnings %s", (version, date, patterns) => {
  expect(listSupportWarnings(version, new Date(date))).toEqual(patterns.map((one) => expect.stringMatching(one)));
});

test.each([
  ["1.33.4", true],
  [{ secure: "v1:AAAA" }, false],
])("check passes with kubernetesVersion %j, and warns: %s", async (kubernetesVersion, isWarned) => {
  const path = join(createTempDirectory(), "Pulumi.dev.yaml");
  writeFileSync(path, JSON.stringify({ config: { ...REQUIRED_SETTINGS, kubernetesVersion } }));
  const { status, stderr } = await runCommand(process.execPath, ["cli/main.ts", "check", path]);
  expect([status, stderr.includes("Warning: kubernetesVersion")]).toEqual([0, isWarned]);
});

test("a Pulumi program gets the warning once", async () => {
  const warnings = [];
  await resolveSpec({ ...REQUIRED_SETTINGS, name: "dev", kubernetesVersion: "1.33.4" }, (text) => warnings.push(text));
  expect(warnings).toEqual([expect.stringContaining("1.33 ended on 2026-06-28")]);
});
