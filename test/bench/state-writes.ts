/** The runs of simulated.ts with Pulumi's default on a self-managed backend: the whole state is written at each step. */
import { readFileSync } from "node:fs";
import { awaitSuccess } from "../live/support/commands.ts";
import { destroy } from "../live/support/stack.ts";
import { buildSimulatedSettings, measureAtBothSizes, startRun } from "./support/simulation.ts";

/** A process's own CPU time, and what it has written to files and sockets. */
function readProcessUsage(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13).map(Number);
  const written = /wchar: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, "utf8"))[1];
  return { cpuSeconds: (user + system) / 100, megabytes: written / 1e6 };
}

async function measureLifecycle(results, nodes) {
  const metrics = {};
  for (const command of ["up", "refresh", "destroy"]) {
    const started = startRun(command, buildSimulatedSettings(nodes), { checkpoints: true });
    let engine;
    const sampler = setInterval(() => {
      engine = readProcessUsage(started.child.pid);
    }, 100);
    started.child.once("exit", () => clearInterval(sampler));
    metrics[command] = await results.measureTime(`${nodes} nodes: ${command}`, () => awaitSuccess(started));
    results.add(`${nodes} nodes: ${command}, the engine's CPU s`, engine.cpuSeconds);
    results.add(`${nodes} nodes: ${command}, the engine's writes, MB`, engine.megabytes);
  }
  return metrics;
}

export default async function (results) {
  await destroy();
  for (const _ of results.rounds) await measureAtBothSizes(results, (nodes) => measureLifecycle(results, nodes));
}
