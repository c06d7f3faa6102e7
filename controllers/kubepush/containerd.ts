/** Client for the node's containerd, using the node's `ctr` binary. */
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { AGENT_PATHS } from "../../components/contracts/kubepush-paths.ts";
import type { Descriptor, ImageConfig, ImageManifest } from "./image.ts";

const GLOBAL_FLAGS = ["--namespace", "k8s.io"];
const env = { CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS: "true" };

const createCtrError = (args: readonly string[], detail: string): Error =>
  new Error(`ctr ${args.slice(0, 2).join(" ")} failed: ${detail.trim().split("\n").at(-1)}`);

export async function runCtr(...args: string[]): Promise<string> {
  const options = { env, timeout: 60_000, maxBuffer: 64 * 2 ** 20 };
  const { stdout } = await promisify(execFile)(AGENT_PATHS.ctr, [...GLOBAL_FLAGS, ...args], options).catch((error) => {
    throw createCtrError(args, error.stderr || error.message);
  });
  return stdout;
}

async function* streamCtrOutput(...args: string[]): AsyncGenerator<Buffer> {
  const child = spawn(AGENT_PATHS.ctr, [...GLOBAL_FLAGS, ...args], { env, stdio: ["ignore", "pipe", "pipe"] });
  const exited = Promise.all([once(child, "close"), text(child.stderr)]);
  exited.catch(() => {});
  try {
    yield* child.stdout.iterator({ destroyOnReturn: false });
  } finally {
    // Drain instead of killing: a killed ctr would leak its lease, which retains disk space for a day.
    child.stdout.resume();
  }
  const [[code], errors] = await exited;
  if (code !== 0) throw createCtrError(args, errors);
}

export const readBlob = (digest: string): AsyncGenerator<Buffer> => streamCtrOutput("content", "get", digest);

export const listStoredBlobs = async (): Promise<Set<string>> =>
  new Set((await runCtr("content", "list", "--quiet")).split("\n"));

/** A snapshot's diff against its parent, as a tar. containerd stores all of it before it emits the first byte. */
export const streamSnapshotDiff = (snapshotter: string, key: string): AsyncGenerator<Buffer> =>
  streamCtrOutput(
    "snapshots",
    "--snapshotter",
    snapshotter,
    "diff",
    "--media-type",
    "application/vnd.oci.image.layer.v1.tar",
    key,
  );

async function readCtrTable(...args: string[]): Promise<string[][]> {
  const [, ...lines] = (await runCtr(...args)).trim().split("\n");
  return lines.map((line) => line.split(/\s+/));
}

export async function findTask(id: string): Promise<{ pid: string; status: string } | undefined> {
  const [, pid, status] = (await readCtrTable("tasks", "list")).find(([name]) => name === id) ?? [];
  return pid && status ? { pid, status } : undefined;
}

export interface ContainerInfo {
  readonly Labels: Readonly<Record<string, string>>;
  /** The name by which the image was pulled. */
  readonly Image: string;
  readonly Snapshotter: string;
  readonly SnapshotKey: string;
  readonly Extensions: Readonly<Record<string, { value: string }>>;
}

export const getContainerInfo = async (id: string): Promise<ContainerInfo> =>
  JSON.parse(await runCtr("containers", "info", id));

const readJson = async <T>(digest: string): Promise<T> => JSON.parse(await runCtr("content", "get", digest));

export interface BaseImage {
  readonly layers: readonly Descriptor[];
  readonly config: ImageConfig;
}

/** The image that the container started from, looked up by ID because its name may now refer to another image. */
export async function getBaseImage({ Extensions, Image }: ContainerInfo, stored: Set<string>): Promise<BaseImage> {
  const metadata = Buffer.from(Extensions["io.cri-containerd.container.metadata"]?.value ?? "", "base64");
  const id: string = JSON.parse(metadata.toString()).Metadata.ImageRef;
  // The loop also visits what it appends. Of an index, only the node's own platform is stored.
  const digests = (await readCtrTable("images", "list", `name=="${id}"`)).map(([, , digest = ""]) => digest);
  for (const digest of digests) {
    if (!stored.has(digest)) continue;
    const { manifests = [], config, layers = [] } = await readJson<ImageManifest>(digest);
    if (config?.digest === id) return { layers, config: await readJson(id) };
    digests.push(...manifests.map((manifest) => manifest.digest));
  }
  throw new Error(`The node no longer has the image ${Image} (${id}) that the container started from.`);
}
