/** Lab configuration and metrics for the benchmarks. */
import { readFileSync, writeFileSync } from "node:fs";
import { LAB_STATE, runAsAdmin } from "../../live/support/commands.ts";

export const TOOLS_DIRECTORY = process.env.BENCH_TOOLS;

export const setBootDelay = (seconds) => writeFileSync(`${LAB_STATE}/boot-delay`, String(seconds));

export function disableQuotas() {
  const limits = ["instances", "cores", "ram", "ports", "server-group-members"].map((name) => `--${name}=-1`);
  return runAsAdmin("quota", "set", "--force", ...limits, "demo");
}

/** The stack's peak Nova API calls per second, averaged over 10 s windows, after the timestamp `since`. */
export function getPeakCallRate(since) {
  const times = readFileSync(`${LAB_STATE}/log/nova-api.log`, "utf8")
    .split("\n")
    .filter((line) => line.includes(" status: ") && !line.includes("os-server-external-events"))
    .map((line) => Date.parse(/\d{4}-\S+ \S+/.exec(line)[0]))
    .filter((time) => time >= since);
  return Math.max(...times.map((from) => times.filter((time) => time >= from && time < from + 10_000).length)) / 10;
}
