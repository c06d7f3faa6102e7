/** Executes one Push: commits the running container and uploads the image to the registry. */
import { createReadStream } from "node:fs";
import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import pLimit from "p-limit";
import type { Push, PushStatus } from "../../components/contracts/kubepush.ts";
import { AGENT_PATHS } from "../../components/contracts/kubepush-paths.ts";
import { parseReference } from "../../components/util/image-reference.ts";
import { requireEnv } from "../runtime.ts";
import {
  type ContainerInfo,
  findTask,
  getBaseImage,
  getContainerInfo,
  listStoredBlobs,
  readBlob,
  streamSnapshotDiff,
} from "./containerd.ts";
import type { RegistryCredentials } from "./credentials.ts";
import {
  buildConfigDescriptor,
  buildImageConfig,
  buildImageManifest,
  computeChainId,
  type Layer,
  packLayer,
} from "./image.ts";
import { parseMountPoints, withoutMountPoints } from "./mount-points.ts";
import { runExclusively, runWhilePaused } from "./pause.ts";
import { Repository } from "./repository.ts";
import { HttpAgentPool, parseProxyVariables } from "./route.ts";

const MAX_CONCURRENT_UPLOADS = 3;

export interface PushContext {
  readonly login: RegistryCredentials | undefined;
  readonly signal: AbortSignal;
  readonly report: (status: PushStatus) => Promise<void>;
}

export async function clearScratchDirectory(): Promise<void> {
  for (const name of await readdir(AGENT_PATHS.scratch))
    await rm(`${AGENT_PATHS.scratch}/${name}`, { recursive: true });
}

const createNotRunningError = ({ spec, status }: Push): Error =>
  new Error(`Container ${status?.container} of pod ${spec.pod} has stopped or is paused.`);

/** The ID is from the pod's status, which more users can write than can exec, so containerd's labels must match. */
async function findContainer(push: Push): Promise<ContainerInfo> {
  const { metadata, spec, status } = push;
  const info = await getContainerInfo(status?.containerID ?? "").catch(async (error) => {
    throw (await findTask(status?.containerID ?? "")) ? error : createNotRunningError(push);
  });
  const expectedLabels = {
    "pod.namespace": metadata.namespace,
    "pod.name": spec.pod,
    "container.name": status?.container,
  };
  if (Object.entries(expectedLabels).every(([key, value]) => info.Labels[`io.kubernetes.${key}`] === value))
    return info;
  throw new Error(`The status of pod ${spec.pod} names another pod's container.`);
}

/** Captures the container's changes. It is running again by the time that this returns, before they are read. */
async function captureChanges(
  push: Push,
  changes: AsyncGenerator<Buffer>,
  signal: AbortSignal,
): Promise<AsyncIterable<Buffer>> {
  signal.throwIfAborted();
  const id = push.status?.containerID ?? "";
  const task = await findTask(id);
  if (task?.status !== "RUNNING") throw createNotRunningError(push);
  const mountPoints = parseMountPoints(await readFile(`${AGENT_PATHS.processes}/${task.pid}/mountinfo`, "latin1"));
  const head: Buffer[] = [];
  const awaitFirstBytes = async (): Promise<void> => {
    const { done, value } = await raceWithAbort(changes.next(), signal);
    if (!done) head.push(value);
  };
  await (push.spec.pause
    ? runWhilePaused(id, Number(requireEnv("MAX_PAUSE_SECONDS")), awaitFirstBytes)
    : awaitFirstBytes());
  async function* streamAllChunks(): AsyncGenerator<Buffer> {
    yield* head;
    yield* changes;
  }
  return withoutMountPoints(streamAllChunks(), mountPoints);
}

function raceWithAbort<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    promise.then(resolve, reject);
    signal.addEventListener("abort", () => reject(signal.reason));
    signal.throwIfAborted();
  });
}

async function transferImage(
  push: Push,
  repository: Repository,
  directory: string,
  { signal, report }: PushContext,
): Promise<string> {
  // Check access first, so that invalid credentials or a wrong registry address never pause the container.
  const [container, stored] = await Promise.all([findContainer(push), listStoredBlobs(), repository.checkAccess()]);
  const base = await getBaseImage(container, stored);
  const diffIds = base.config.rootfs.diff_ids;

  async function packAndUpload(tar: AsyncIterable<Buffer>, name: string): Promise<Layer> {
    const layer = await packLayer(tar, `${directory}/${name}`, signal);
    await repository.uploadBlob(layer, () => createReadStream(`${directory}/${name}`, { highWaterMark: 2 ** 18 }));
    return layer;
  }

  async function uploadBase(layer: Layer, index: number): Promise<Layer> {
    if (await repository.findOrMountBlob(layer, parseReference(container.Image))) return layer;
    if (!stored.has(layer.digest)) {
      // containerd does not fetch a layer that it has unpacked for another image. Recreate it from its snapshot.
      const tar = streamSnapshotDiff(container.Snapshotter, computeChainId(diffIds.slice(0, index + 1)));
      return packAndUpload(tar, String(index));
    }
    await repository.uploadBlob(layer, () => readBlob(layer.digest));
    return layer;
  }

  await report({ phase: "Committing", message: `Committing container ${push.status?.container}.` });
  const changes = streamSnapshotDiff(container.Snapshotter, container.SnapshotKey);
  try {
    const tar = await runExclusively(captureChanges, push, changes, signal);
    const inherited = base.layers.map((layer, index) => ({ ...layer, diffId: diffIds[index] ?? "" }));
    const [lower, top] = await Promise.all([
      pLimit(MAX_CONCURRENT_UPLOADS).map(inherited, uploadBase),
      packAndUpload(tar, "top"),
      report({ phase: "Pushing", message: `Pushing ${push.spec.image}.` }),
    ]);
    const config = buildImageConfig(base.config, [...lower, top], new Date());
    await repository.uploadBlob(buildConfigDescriptor(config), () => [config]);
    return await repository.publishManifest(buildImageManifest(config, [...lower, top]));
  } finally {
    changes.return(undefined).catch(() => {});
  }
}

/** Returns the new image's digest. */
export async function commitAndPush(push: Push, context: PushContext): Promise<string> {
  const agents = new HttpAgentPool({
    ca: await readFile(`${AGENT_PATHS.certificates}/ca-certificates.crt`, "utf8"),
    variables: parseProxyVariables(await readFile(AGENT_PATHS.proxy, "utf8")),
  });
  const cleanupController = new AbortController();
  const signal = AbortSignal.any([context.signal, cleanupController.signal]);
  const { image, plainHTTP } = push.spec;
  const repository = new Repository({ target: parseReference(image), plainHTTP, login: context.login, agents, signal });
  const directory = await mkdtemp(`${AGENT_PATHS.scratch}/push-`);
  try {
    return await transferImage(push, repository, directory, { ...context, signal });
  } finally {
    cleanupController.abort();
    agents.close();
    await rm(directory, { recursive: true, maxRetries: 3 });
  }
}
