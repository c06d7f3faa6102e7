/** Helpers for the product's stack and the baseline stacks. */
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { LAB_STATE, runCommand } from "../../live/support/commands.ts";
import { mergeSettings } from "../../live/support/stack.ts";

export const withMinions = (count) => ({ minionPools: { default: { count } } });

/** The settings of Pulumi.dev.yaml, with changes. */
export function loadSettingsWithChanges(changes) {
  const { config } = parse(readFileSync("Pulumi.dev.yaml", "utf8"));
  return mergeSettings(
    Object.fromEntries(Object.entries(config).map(([key, value]) => [key.split(":")[1], value])),
    changes,
  );
}

/** Runs `pulumi` on a program in test/bench. Its stack config file is stored in the lab's state directory. */
export async function selectBaselineStack(directory, env) {
  const options = { cwd: `test/bench/${directory}`, env: { ...process.env, ...env } };
  const stack = (...args) => runCommand("pulumi", ["stack", ...args, "--non-interactive"], options);
  await stack("select", "--create", "bench");
  const file = ["--config-file", `${LAB_STATE}/Pulumi.${directory}.yaml`];
  await runCommand("mv", ["Pulumi.bench.yaml", file[1]], options).catch(() => {});
  const pulumi = (command, ...flags) => {
    const confirm = command === "preview" ? [] : ["--yes", "--skip-preview"];
    return runCommand("pulumi", [command, "--non-interactive", ...file, ...confirm, ...flags], options);
  };
  return { pulumi, stack };
}

/** The product's state, with its secrets in clear text. */
export const exportState = async () =>
  JSON.parse(await runCommand("pulumi", ["stack", "export", "--stack", "dev", "--show-secrets"]));
