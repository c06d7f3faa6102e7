/** Runs on every node, and executes the Pushes that the dispatcher assigns to it. */
import pLimit from "p-limit";
import pRetry from "p-retry";
import { hasStatus, isTransient } from "../../components/clients/http/request.ts";
import { getNamespacedName, type Kubernetes } from "../../components/clients/kubernetes/client.ts";
import {
  buildFinalStatus,
  getPushPath,
  isFinished,
  PUSHES_PATH,
  type Push,
  type PushStatus,
} from "../../components/contracts/kubepush.ts";
import { Controller, requireEnv } from "../runtime.ts";
import { clearScratchDirectory, commitAndPush } from "./commit.ts";
import { decryptCredentials, generateX25519KeyPair, type KeyPair } from "./credentials.ts";
import { resumeContainer } from "./pause.ts";

const MAX_CONCURRENCY = 3;

interface PushJob {
  readonly keys: KeyPair;
  readonly abort: AbortController;
  started: boolean;
}

/** Writes nothing to a Push that has finished, or to another of the same name. */
function updatePushStatus(kube: Kubernetes, push: Push, status: PushStatus): Promise<void> {
  async function patchStatus(): Promise<void> {
    const current = await kube.get<Push>(getPushPath(push));
    if (current?.metadata.uid !== push.metadata.uid || isFinished(current)) return;
    const metadata = { resourceVersion: current.metadata.resourceVersion };
    await kube.patch(`${getPushPath(push)}/status`, { metadata, status });
  }
  if (status.message) console.log(`${getNamespacedName(push)}: ${status.message}`);
  return pRetry(patchStatus, {
    minTimeout: 100,
    randomize: true,
    shouldRetry: ({ error }) => isTransient(error) || hasStatus(error, 404, 409),
  });
}

async function executePush(kube: Kubernetes, push: Push, { keys, abort: { signal } }: PushJob): Promise<void> {
  try {
    signal.throwIfAborted();
    const encrypted = push.status?.sealedLogin;
    const login = encrypted ? decryptCredentials(encrypted, keys) : undefined;
    const digest = await commitAndPush(push, {
      login,
      signal,
      report: (status) => updatePushStatus(kube, push, status),
    });
    await updatePushStatus(kube, push, { ...buildFinalStatus("Succeeded", `Pushed ${push.spec.image}.`), digest });
  } catch (error) {
    if (!signal.aborted) await updatePushStatus(kube, push, buildFinalStatus("Failed", (error as Error).message));
  }
}

export async function runAgent(): Promise<never> {
  await clearScratchDirectory();
  const controller = new Controller();
  const { kube } = controller;
  const pushes = controller.watch<Push>(PUSHES_PATH, { fieldSelector: `status.node=${requireEnv("NODE_NAME")}` });
  const jobs = new Map<string, PushJob>();
  const limit = pLimit(MAX_CONCURRENCY);

  async function reconcilePush(push: Push): Promise<void> {
    const { metadata, spec, status = {} } = push;
    if (!jobs.has(metadata.uid) && status.phase !== "Pending") {
      // A retry could crash the agent again, and would pause the container each time.
      if (status.phase === "Committing" && spec.pause) await resumeContainer(status.containerID ?? "");
      return updatePushStatus(
        kube,
        push,
        buildFinalStatus("Failed", `The agent on node ${status.node} was stopped. Create a new Push.`),
      );
    }
    const job = jobs.get(metadata.uid) ?? {
      keys: generateX25519KeyPair(),
      abort: new AbortController(),
      started: false,
    };
    jobs.set(metadata.uid, job);
    if (job.started) return;
    if (status.agentKey !== job.keys.publicKey) {
      const message = `Queued on node ${status.node}.`;
      return updatePushStatus(kube, push, { message, agentKey: job.keys.publicKey, sealedLogin: null });
    }
    if (spec.pushSecrets?.length && !status.sealedLogin) return;
    job.started = true;
    limit(executePush, kube, push, job).catch((error) => console.error(`${getNamespacedName(push)}: ${error.message}`));
  }

  return controller.run(async () => {
    const unfinished = pushes.values().filter((push) => !isFinished(push));
    for (const [uid, job] of jobs) {
      if (unfinished.some(({ metadata }) => metadata.uid === uid)) continue;
      job.abort.abort();
      jobs.delete(uid);
    }
    await Promise.all(unfinished.map(reconcilePush));
  });
}
