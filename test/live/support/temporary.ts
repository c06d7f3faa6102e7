import { mkdtempSync, readdirSync, rmSync, watch } from "node:fs";
import { expect } from "vitest";
import { awaitSuccess, LAB_STATE } from "./commands.ts";
import { startPulumi } from "./stack.ts";

/** Runs Pulumi with its own TMPDIR, in which the provider's kubeconfig must be created and then deleted. */
export async function expectKubeconfigCleanup(command, changes, ...flags) {
  const TMPDIR = mkdtempSync(`${LAB_STATE}/tmp-`);
  const fileNames = [];
  const watcher = watch(TMPDIR, (_, name) => fileNames.push(name));
  const output = await awaitSuccess(startPulumi(command, changes, flags, { env: { ...process.env, TMPDIR } }));
  watcher.close();
  expect(fileNames.join()).toMatch(/kubeconfig\d+/);
  await expect.poll(() => readdirSync(TMPDIR).join()).not.toContain("kubeconfig");
  rmSync(TMPDIR, { recursive: true });
  return output;
}
