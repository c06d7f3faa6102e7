/** Stored stacks, each with its stack file, its state, and the cloud's responses to a preview. */
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, onTestFinished } from "vitest";
import { LAB_STATE, runCommand } from "./commands.ts";
import { startReplay } from "./replay.ts";
import { CONFIG_FILE } from "./stack.ts";

const DIRECTORY = "test/live/releases";
const SUFFIX = ".json.gz";

export const listReleases = () =>
  readdirSync(DIRECTORY).flatMap((name) => (name.endsWith(SUFFIX) ? name.slice(0, -SUFFIX.length) : []));

export const readRelease = (name) => JSON.parse(gunzipSync(readFileSync(`${DIRECTORY}/${name}${SUFFIX}`)));

export async function previewRelease(release, isRecording = false) {
  const backend = mkdtempSync(`${LAB_STATE}/release-`);
  const replay = await startReplay(release.replies, isRecording);
  onTestFinished(() => {
    replay.stop();
    rmSync(backend, { recursive: true });
  });
  const env = { ...process.env, ...replay.env, PULUMI_BACKEND_URL: `file://${backend}` };
  const stack = ["--stack", "dev"];
  writeFileSync(`${backend}/stack.yaml`, release.settings);
  await runCommand("pulumi", ["stack", "init", "dev", "--no-select"], { env });
  await runCommand("pulumi", ["stack", "import", ...stack], { env, input: JSON.stringify(release.state) });
  return JSON.parse(
    await runCommand(
      "pulumi",
      ["preview", ...stack, "--json", "--show-sames", "--config-file", `${backend}/stack.yaml`],
      {
        env,
      },
    ),
  );
}

/** Stores the running stack. Its keys are those of a lab cluster that is about to be destroyed. */
export async function recordRelease(name) {
  const state = JSON.parse(await runCommand("pulumi", ["stack", "export", "--stack", "dev"]));
  const release = { settings: readFileSync(CONFIG_FILE, "utf8"), state, replies: {} };
  await previewRelease(release, true);
  expect(Object.keys(release.replies).join()).toContain("/servers/detail");
  writeFileSync(`${DIRECTORY}/${name}${SUFFIX}`, gzipSync(JSON.stringify(release), { level: 9 }));
}

/** No server or port of `steps`, a preview's, changes, and nothing that holds state is created, replaced or deleted. */
export function expectNoReplacement(steps, state) {
  const listOperations = (kind) => steps.filter(({ urn }) => kind.test(urn)).map(({ urn, op }) => [urn, op]);
  const immutableKinds = /:(Instance|Port)::/;
  const storedUrns = state.deployment.resources.map(({ urn }) => urn).filter((urn) => immutableKinds.test(urn));
  expect(listOperations(immutableKinds).sort()).toEqual(storedUrns.map((urn) => [urn, "same"]).sort());
  const operations = listOperations(
    /:(Pki|Membership|Founding|WaitCondition|FloatingIp|Subnet|Network|Router|Disk|Backup|ApiBalancer|LoadBalancer)::/,
  );
  expect(operations.length).toBeGreaterThan(12);
  expect(operations.filter(([, op]) => op !== "same" && op !== "update")).toEqual([]);
}
