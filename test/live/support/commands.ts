/** The lab's binaries, as a user would run them. The scenarios run inside `lab/lab exec`. */
import { spawn } from "node:child_process";

export const LAB_STATE = process.env.LAB_STATE;
export const KUBECONFIG = `${LAB_STATE}/live.kubeconfig`;

/** Spawns `binary`. `done` never rejects; `output` accumulates stdout and stderr. */
export function startProcess(binary, args, { input = "", ...options } = {}) {
  const child = spawn(binary, args, options);
  const execution = { child, stdout: "", output: "", code: undefined, done: undefined };
  child.stdout.setEncoding("utf8").on("data", (text) => {
    execution.stdout += text;
    execution.output += text;
  });
  child.stderr.setEncoding("utf8").on("data", (text) => {
    execution.output += text;
  });
  child.stdin.on("error", () => {}).end(input);
  execution.done = new Promise((resolve) => child.on("close", (code) => resolve(Object.assign(execution, { code }))));
  return execution;
}

export const tryCommand = (binary, args, options) => startProcess(binary, args, options).done;

/** Returns stdout and stderr of a started process, and throws if it fails. */
export async function awaitSuccess({ child, done }) {
  const { code, output } = await done;
  if (code !== 0) throw new Error(`${child.spawnargs.join(" ")} failed:\n${output.slice(-8000)}`);
  return output;
}

/** Returns the stdout of `binary`, and throws if it fails. */
export async function runCommand(binary, args, options) {
  const started = startProcess(binary, args, options);
  await awaitSuccess(started);
  return started.stdout.trim();
}

const kubeFlags = ["--kubeconfig", KUBECONFIG];
export const kubectl = (...args) => runCommand("kubectl", [...kubeFlags, ...args]);
export const tryKubectl = (...args) => tryCommand("kubectl", [...kubeFlags, ...args]);
export const get = async (...args) => JSON.parse(await kubectl("get", "-o", "json", ...args));
export const apply = (...items) =>
  runCommand("kubectl", [...kubeFlags, "apply", "-f", "-"], {
    input: JSON.stringify({ apiVersion: "v1", kind: "List", items }),
  });

export const openstack = (...args) => runCommand("openstack", args);
export const runAsAdmin = (...args) => runCommand("openstack", args, { env: { ...process.env, OS_CLOUD: "admin" } });
export const runOpenstackJson = async (...args) => JSON.parse(await openstack(...args, "-f", "json"));
export const listResources = async (...kind) => JSON.parse(await openstack(...kind, "list", "-f", "json"));

/** Runs a shell command inside a server, from the hypervisor. */
export const onServer = (name, command) => runCommand("on-server", [name, "sh", "-ec", command]);

export const isReady = (object) =>
  object.status.conditions?.some((c) => c.type === "Ready" && c.status === "True") ?? false;
