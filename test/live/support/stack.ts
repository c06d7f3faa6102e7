/** Stack `dev`, with a scenario's changes on top of Pulumi.dev.yaml. The file itself is not modified. */
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import deepmerge from "deepmerge";
import { parse, stringify } from "yaml";
import { awaitSuccess, KUBECONFIG, LAB_STATE, runCommand, startProcess, tryCommand } from "./commands.ts";

export const CONFIG_FILE = `${LAB_STATE}/Pulumi.live.yaml`;
const CONFIG_PREFIX = "openstack-k8s:";

/** Maps are merged, lists are replaced, and `null` deletes a key. */
export const mergeSettings = (...settings) =>
  JSON.parse(
    JSON.stringify(deepmerge.all(settings, { arrayMerge: (_, list) => list }), (_, value) => value ?? undefined),
  );

export function writeStackConfig(changes) {
  const stack = parse(readFileSync("Pulumi.dev.yaml", "utf8"));
  const prefixed = Object.fromEntries(Object.entries(changes).map(([key, value]) => [CONFIG_PREFIX + key, value]));
  writeFileSync(CONFIG_FILE, stringify({ ...stack, config: mergeSettings(stack.config, prefixed) }));
}

/** Starts `pulumi up`, `preview`, `refresh` or `destroy`. Each run is appended to the lab's pulumi.log. */
export function startPulumi(command, changes = {}, flags = [], options = {}) {
  writeStackConfig(changes);
  const confirm = command === "preview" ? [] : ["--yes", "--skip-preview"];
  const startedAt = Date.now();
  const started = startProcess(
    "pulumi",
    [command, "--stack", "dev", "--config-file", CONFIG_FILE, "--non-interactive", ...confirm, ...flags],
    options,
  );
  started.done.then(({ output, code }) => {
    const title = `pulumi ${command} ${flags.join(" ")} ${JSON.stringify(changes).slice(0, 300)}`;
    appendFileSync(
      `${LAB_STATE}/pulumi.log`,
      `\n### ${title}: exit ${code} after ${(Date.now() - startedAt) / 1000} s\n${output}`,
    );
  });
  return started;
}

export const tryPulumi = (command, changes, ...flags) => startPulumi(command, changes, flags).done;

export const pulumi = (command, changes, ...flags) => awaitSuccess(startPulumi(command, changes, flags));

const getCliArgs = (args) => ["cli/main.ts", ...args, "--stack", "dev", "--config-file", CONFIG_FILE];

/** `openstack-k8s`, with the settings of the last run. */
export const runCli = (...args) => runCommand("node", getCliArgs(args));
export const tryCli = (...args) => tryCommand("node", getCliArgs(args));

export const recover = () => runCli("recover");

export const selectStack = () => tryCommand("pulumi", ["stack", "select", "--create", "dev"]);

export async function readOutputs() {
  const values = JSON.parse(
    await runCommand("pulumi", ["stack", "output", "--stack", "dev", "--json", "--show-secrets"]),
  );
  if (values.kubeconfig) writeFileSync(KUBECONFIG, values.kubeconfig, { mode: 0o600 });
  return values;
}

/** Runs `pulumi up` with `changes`, and returns its outputs and `log`. */
export async function up(changes = {}, ...flags) {
  await selectStack();
  const log = await pulumi("up", changes, ...flags);
  return { ...(await readOutputs()), log };
}

export async function destroy() {
  await selectStack();
  return pulumi("destroy", {});
}

export const listServerIds = ({ nodes }) => nodes.map(({ serverId }) => serverId);
export const listControlPlanes = ({ nodes }) => nodes.filter(({ pool }) => pool === "control-plane");
export const listMinions = ({ nodes }) => nodes.filter(({ pool }) => pool !== "control-plane");
