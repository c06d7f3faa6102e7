import { HttpError, isTransient } from "./request.ts";

const INITIAL_DELAY_MS = 250;
const MAX_RETRY_AFTER_MS = 120_000;

/**
 * An error with no HTTP status is usually an API that is starting or whose address is moving, which must be noticed
 * quickly. A 403 or 404 ends when a role or a CRD is applied. A 429 or 5xx means that each request adds to an overload.
 */
function getMaxDelayMs(error: unknown): number {
  if (!(error instanceof HttpError)) return 1000;
  return isTransient(error) ? 30_000 : 5000;
}

export const getRetryAfterMs = (error: unknown): number =>
  error instanceof HttpError ? Math.min(error.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS) : 0;

/** Exponential backoff with jitter, for a loop that never ends. Each class of error starts from the initial delay. */
export class Backoff {
  #delayMs = 0;
  #maxDelayMs = 0;

  reset(): void {
    this.#delayMs = 0;
  }

  /** The jitter is added to `Retry-After`, so that clients that got the same header do not return together. */
  getNextDelayMs(error: unknown): number {
    const maxDelayMs = getMaxDelayMs(error);
    if (maxDelayMs !== this.#maxDelayMs) this.reset();
    this.#maxDelayMs = maxDelayMs;
    this.#delayMs = Math.min(this.#delayMs * 2 || INITIAL_DELAY_MS, maxDelayMs);
    return getRetryAfterMs(error) + (this.#delayMs * (1 + Math.random())) / 2;
  }
}
