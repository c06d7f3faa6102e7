/** Reads a stack through the Pulumi CLI, which knows its backend and its secrets provider. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";

export interface StackOptions {
  readonly stack?: string;
  readonly configFile?: string;
}

export interface StateResource {
  readonly urn: string;
  readonly type: string;
  readonly id?: string;
  readonly parent?: string;
  /** The provider's URN and id, joined by `::`. */
  readonly provider?: string;
  /** Set on a resource that has been replaced, and is yet to be deleted. */
  readonly delete?: boolean;
  readonly inputs?: Readonly<Record<string, unknown>>;
  readonly outputs?: Readonly<Record<string, unknown>>;
}

export interface Deployment {
  readonly manifest?: { readonly time: string };
  readonly resources?: readonly StateResource[];
  readonly pending_operations?: readonly { readonly type: string; readonly resource: StateResource }[];
}

/** Each key with its namespace, and its value as the program would get it. */
export type StackConfig = Readonly<Record<string, string>>;

/** Pulumi marks a secret's envelope with this key. */
const SIGNATURE_KEY = "4dabf18193072939515e22adb298388d";

export async function runPulumi(args: readonly string[], { stack }: StackOptions, input = ""): Promise<string> {
  const flags = ["--non-interactive", ...(stack ? [`--stack=${stack}`] : [])];
  const env = { ...process.env, PULUMI_SKIP_UPDATE_CHECK: "true" };
  const running = promisify(execFile)("pulumi", [...args, ...flags], { env, maxBuffer: 2 ** 30 });
  running.child.stdin?.on("error", () => {}).end(input);
  const { stdout } = await running.catch(({ code, stderr }: NodeJS.ErrnoException & { stderr?: string }) => {
    if (code === "ENOENT") throw new Error("`pulumi` is not on PATH. It is needed to read the stack.");
    throw new Error(`\`pulumi ${args.join(" ")}\` failed: ${stderr?.trim() || code}`);
  });
  return stdout;
}

function revealSecret(_: string, value: unknown): unknown {
  const { plaintext, [SIGNATURE_KEY]: signature } = Object(value);
  return signature && typeof plaintext === "string" ? JSON.parse(plaintext, revealSecret) : value;
}

/** The state, with its secrets decrypted. */
export async function readDeployment(options: StackOptions): Promise<Deployment> {
  return JSON.parse(await runPulumi(["stack", "export", "--show-secrets"], options), revealSecret).deployment ?? {};
}

export async function readConfig(options: StackOptions): Promise<StackConfig> {
  const flags = options.configFile ? [`--config-file=${options.configFile}`] : [];
  const output = await runPulumi(["config", "--json", "--show-secrets", ...flags], options);
  const entries = Object.entries<{ value?: string }>(JSON.parse(output));
  return Object.fromEntries(entries.map(([key, { value = "" }]) => [key, value]));
}
