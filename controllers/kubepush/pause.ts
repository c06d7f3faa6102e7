import { existsSync, utimesSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import pLimit from "p-limit";
import { AGENT_PATHS } from "../../components/contracts/kubepush-paths.ts";
import { findTask, runCtr } from "./containerd.ts";

const getMarkerPath = (id: string): string => `${AGENT_PATHS.paused}/${id}`;

/** If this fails, the marker file remains, and guard.sh keeps retrying. */
export async function resumeContainer(id: string): Promise<void> {
  await runCtr("tasks", "resume", id).catch(async (error) => {
    if ((await findTask(id))?.status.startsWith("PAUS")) throw error;
  });
  await rm(getMarkerPath(id), { force: true });
}

/** A mutex, so that one Push does not resume a container that another Push has paused. */
export const runExclusively = pLimit(1);

/** Runs `callback` with the container paused, for at most `timeoutSeconds`. */
export async function runWhilePaused(id: string, timeoutSeconds: number, callback: () => Promise<void>): Promise<void> {
  const markerPath = getMarkerPath(id);
  const timeout = Promise.withResolvers<never>();
  const timeoutError = new Error(
    `The commit took over ${timeoutSeconds} s (kubepush.maxPauseSeconds). Try with pause: false.`,
  );
  const resumedEarlyError = new Error("The agent stalled, and the container was resumed before the commit was done.");
  await writeFile(markerPath, "");
  const heartbeat = setInterval(() => {
    try {
      utimesSync(markerPath, new Date(), new Date());
    } catch {
      // guard.sh has removed the marker file, which is detected below.
    }
  }, 1000);
  let timer: NodeJS.Timeout | undefined;
  try {
    await runCtr("tasks", "pause", id);
    timer = setTimeout(() => timeout.reject(timeoutError), timeoutSeconds * 1000);
    await Promise.race([callback(), timeout.promise]);
    if (!existsSync(markerPath)) throw resumedEarlyError;
  } finally {
    clearTimeout(timer);
    clearInterval(heartbeat);
    await resumeContainer(id);
  }
}
