/** Reads what `scripts/report.sh` writes. */

export interface BootFailure {
  readonly step: string;
  readonly lines: readonly string[];
}

export interface BootStep {
  readonly name: string;
  readonly state: "running" | "succeeded" | "failed";
  /** The console has them only for a step that failed. */
  readonly lines: readonly string[];
}

export interface BootReport {
  /** In the order in which they started. */
  readonly steps: readonly BootStep[];
  /** The steps in progress. */
  readonly running: readonly string[];
  readonly failure?: BootFailure;
  /** A control plane's public key for this boot, as base64 SPKI. */
  readonly key?: string;
  readonly state: "silent" | "booting" | "done";
  /** The console's last lines, from any process. */
  readonly tail: readonly string[];
}

const REPORT_LINE_PATTERN = /openstack-k8s: (start|end|log|failed|key|done) ?(\S*) ?(.*)$/;
const STEP_STATES = { start: "running", end: "succeeded", failed: "failed" } as const;
/** The length of a P-256 key; other output may be interleaved with this line. */
const KEY_LENGTH = 124;

export function readBootReport(output: string): BootReport {
  const lines = output.split(/[\r\n]+/).filter((line) => line.trim());
  const states = new Map<string, BootStep["state"]>();
  const running = new Set<string>();
  const logs = new Map<string, string[]>();
  let [failed, key, state]: [string?, string?, BootReport["state"]?] = [];
  for (const line of lines) {
    const [, verb, name = "", rest = ""] = REPORT_LINE_PATTERN.exec(line) ?? [];
    if (verb) state = verb === "done" ? "done" : (state ?? "booting");
    if (verb === "start" || verb === "end" || verb === "failed") states.set(name, STEP_STATES[verb]);
    if (verb === "start") running.add(name);
    if (verb === "end") running.delete(name);
    if (verb === "log") logs.getOrInsert(name, []).push(rest);
    if (verb === "failed") failed ??= name;
    if (verb === "key" && name.length === KEY_LENGTH) key = name;
  }
  const tail = lines.slice(-12);
  return {
    steps: [...states].map(([name, stepState]) => ({ name, state: stepState, lines: logs.get(name) ?? [] })),
    running: [...running],
    ...(failed && { failure: { step: failed, lines: logs.get(failed) ?? tail } }),
    ...(key && { key }),
    state: state ?? "silent",
    tail,
  };
}
