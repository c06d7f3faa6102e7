import { setTimeout as sleep } from "node:timers/promises";
import { HttpError, hasStatus, isTransient, ResponseTimeoutError } from "./http/request.ts";

/** Ends a poll immediately. A retryable error only becomes the poll's status. */
export class NonRetryableError extends Error {}
export class TimeoutError extends NonRetryableError {}
/** The run is aborting for a reason unrelated to the awaited condition. */
export class AbortedError extends NonRetryableError {}

/** Each cluster has a provider process of its own, and so its own copy of these. */
export const pollingState = {
  /** Whether the user has pressed Ctrl-C. */
  isCancelled: false,
  /** How long an API that has responded before may fail. */
  apiTimeoutSeconds: 120,
};

export interface PollOptions {
  readonly seconds: number;
  /** Completes "Timed out after 900 s waiting for ...". */
  readonly subject: string;
  readonly intervalMs?: number;
  readonly onStatus?: (status: string) => void;
}

/** Repeats `attempt`, which returns a status while the condition is unmet, until it returns `undefined`. */
export async function waitUntil(
  { seconds, subject, intervalMs = 250, onStatus }: PollOptions,
  attempt: () => Promise<string | undefined>,
): Promise<void> {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    const status = await attempt().catch((error: Error) => {
      // A starting API server briefly returns 401, 403 and 404; a 4xx not retried here is a bug in this package.
      if (error instanceof NonRetryableError || !(isTransient(error) || hasStatus(error, 401, 403, 404, 409)))
        throw error;
      return error.message;
    });
    if (status === undefined) return;
    if (pollingState.isCancelled)
      throw new AbortedError(`Cancelled while waiting for ${subject || "the cluster"}: ${status}`);
    onStatus?.(status);
    if (Date.now() > deadline) throw new TimeoutError(`Timed out after ${seconds} s waiting for ${subject}: ${status}`);
    await sleep(intervalMs);
  }
}

/** For an optional wait: a timeout is ignored. */
export const waitBestEffort = (seconds: number, attempt: () => Promise<string | undefined>): Promise<void> =>
  waitUntil({ seconds, subject: "" }, attempt).catch((error: Error) => {
    if (!(error instanceof TimeoutError)) throw error;
  });

const UNREACHABLE_TIMEOUT_MS = 30_000;

/** The hosts that have responded in this run. */
const reachableHosts = new Set<string>();

/** Fails with a diagnostic error if an API address has never responded within `UNREACHABLE_TIMEOUT_MS`. */
export class ReachabilityMonitor {
  readonly #endpoint: string;
  #unreachableSince: number | undefined;

  constructor(endpoint: string) {
    this.#endpoint = endpoint;
  }

  /** Any response or accepted connection shows that the host is reachable. */
  recordResult(error: Error | undefined): void {
    const { hostname } = new URL(this.#endpoint);
    if (!error || error instanceof HttpError || error instanceof ResponseTimeoutError) reachableHosts.add(hostname);
    if (reachableHosts.has(hostname)) return;
    this.#unreachableSince ??= Date.now();
    if (Date.now() - this.#unreachableSince > UNREACHABLE_TIMEOUT_MS) {
      throw new NonRetryableError(
        `This machine has not reached the API at ${this.#endpoint} for ${UNREACHABLE_TIMEOUT_MS / 1000} s (${error?.message}). ` +
          "Check that api.allowedCidrs has the address that it connects from, that it has a route there, and that " +
          "the control planes are running.",
      );
    }
  }

  async trackCall<T>(call: Promise<T>): Promise<T> {
    const result = await call.catch((error: Error) => {
      this.recordResult(error);
      throw error;
    });
    this.recordResult(undefined);
    return result;
  }
}

/** Retries idempotent calls across a failover of the API address or an etcd leader election. */
export async function retryApiCall<T>(
  endpoint: string,
  subject: string,
  calls: () => Promise<T>,
  onStatus?: PollOptions["onStatus"],
): Promise<T> {
  const route = new ReachabilityMonitor(endpoint);
  let result: T | undefined;
  await waitUntil({ seconds: pollingState.apiTimeoutSeconds, subject, intervalMs: 500, onStatus }, async () => {
    result = await route.trackCall(calls());
    return undefined;
  });
  return result as T;
}
