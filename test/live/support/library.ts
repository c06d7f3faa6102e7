/** The examples as projects outside the checkout, installed as a user would. */
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { onTestFinished } from "vitest";
import { LAB_STATE, runCommand } from "./commands.ts";

export function createProjectDirectory() {
  const directory = mkdtempSync(`${LAB_STATE}/library-`);
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return directory;
}

export async function packTarball(directory) {
  return `${directory}/${await runCommand("npm", ["pack", "--silent", "--pack-destination", directory])}`;
}

export async function createGitSnapshot(directory) {
  await runCommand("scripts/snapshot", [`${directory}/repository`]);
  return `git+file://${directory}/repository`;
}

/** Its stack has the example's name, and the settings of `dev`. */
export async function installExample(directory, name, source) {
  const cwd = `${directory}/${name}`;
  cpSync(`examples/${name}`, cwd, { recursive: true });
  cpSync("Pulumi.dev.yaml", `${cwd}/Pulumi.${name}.yaml`);
  // The lab cannot reach a registry. With the checkout's versions, all that npm needs is in its cache.
  cpSync("package-lock.json", `${cwd}/package-lock.json`);
  await runCommand("npm", ["install", "--offline", "--no-audit", "--no-fund", `openstack-k8s@${source}`], { cwd });

  const pulumi = (...args) => runCommand("pulumi", [...args, "--non-interactive"], { cwd });
  await pulumi("stack", "select", "--create", name);
  return {
    pulumi,
    npx: (...args) => runCommand("npx", ["--offline", "--no", "--", ...args], { cwd }),
    outputs: async () => JSON.parse(await pulumi("stack", "output", "--json", "--show-secrets")),
  };
}
