import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Backoff } from "../http/backoff.ts";
import { HttpError, hasStatus } from "../http/request.ts";
import { getNamespacedName, type KubeObject, type Kubernetes } from "./client.ts";

const WATCH_SECONDS = 240;
const PAGE_SIZE = 500;
/** A watch that ends sooner, with no event, counts as a failure. */
const MIN_WATCH_MS = 1000;

interface ListPage<T> {
  readonly items: T[];
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
}

/** The object of a watch's ERROR event. */
interface Status {
  readonly code?: number;
  readonly message?: string;
  readonly details?: { readonly retryAfterSeconds?: number };
}

/** A collection, kept current by one list and a watch. It starts immediately and retries after any error. */
export class Informer<T extends KubeObject> {
  /** By `NAMESPACE/NAME`, or `NAME`. */
  readonly items = new Map<string, T>();
  /** Whether `items` has been filled. */
  synced = false;
  /** Why `items` may be stale; `undefined` while the watch runs. */
  error: Error | undefined;
  readonly #kube: Kubernetes;
  readonly #url: string;
  readonly #onChange: () => void;
  readonly #backoff = new Backoff();
  #resourceVersion = "";

  constructor(kube: Kubernetes, path: string, query: Record<string, string> = {}, onChange: () => void = () => {}) {
    this.#kube = kube;
    this.#url = `${path}?${new URLSearchParams(query)}`;
    this.#onChange = onChange;
    void this.#run();
  }

  values(): T[] {
    return [...this.items.values()];
  }

  async #run(): Promise<never> {
    for (;;) {
      try {
        await this.#list();
        for (;;) await this.#retryWhileThrottled(() => this.#watch());
      } catch (error) {
        await this.#backOff(error as Error);
      }
    }
  }

  async #backOff(error: Error): Promise<void> {
    this.error = error;
    await sleep(this.#backoff.getNextDelayMs(error));
  }

  /** A 429 invalidates neither a continue token nor a resource version, so only that request is repeated. */
  async #retryWhileThrottled<R>(request: () => Promise<R>): Promise<R> {
    for (;;) {
      try {
        return await request();
      } catch (error) {
        if (!hasStatus(error, 429)) throw error;
        await this.#backOff(error as Error);
      }
    }
  }

  /** `items` changes only after the last page, so a reader never sees part of the collection. */
  async #list(): Promise<void> {
    const pages: ListPage<T>[] = [];
    let continueToken: string | undefined;
    do {
      const query = new URLSearchParams({ limit: `${PAGE_SIZE}`, ...(continueToken && { continue: continueToken }) });
      const page = await this.#retryWhileThrottled(() => this.#kube.call<ListPage<T>>("GET", `${this.#url}&${query}`));
      pages.push(page);
      this.#resourceVersion = page.metadata.resourceVersion;
      continueToken = page.metadata.continue;
    } while (continueToken);
    this.items.clear();
    for (const item of pages.flatMap(({ items }) => items)) this.items.set(getNamespacedName(item), item);
    [this.synced, this.error] = [true, undefined];
    this.#onChange();
  }

  /** Resolves when the server ends the watch, which can then resume from `#resourceVersion`. */
  async #watch(): Promise<void> {
    const query = `watch=1&allowWatchBookmarks=true&timeoutSeconds=${WATCH_SECONDS}`;
    const response = await this.#kube.stream(`${this.#url}&${query}&resourceVersion=${this.#resourceVersion}`, {
      timeout: (WATCH_SECONDS + 10) * 1000,
    });
    // When the API address moves, only a TCP keepalive probe detects the dead peer.
    response.socket.setKeepAlive(true, 2000);
    this.error = undefined;
    const [startTime, startVersion] = [Date.now(), this.#resourceVersion];
    const wasHealthy = (): boolean => this.#resourceVersion !== startVersion || Date.now() - startTime >= MIN_WATCH_MS;
    try {
      for await (const line of createInterface({ input: response })) this.#applyEvent(JSON.parse(line));
    } catch (error) {
      response.destroy();
      throw error;
    } finally {
      if (wasHealthy()) this.#backoff.reset();
    }
    if (!wasHealthy()) await this.#backOff(new Error(`The watch of ${this.#url} ended immediately, with no event`));
  }

  #applyEvent({ type, object }: { type: string; object: T & Status }): void {
    if (type === "ERROR") {
      const { code = 500, message = "", details } = object;
      throw new HttpError(code, `WATCH ${this.#url}: ${code} ${message}`, `${details?.retryAfterSeconds ?? ""}`);
    }
    this.#resourceVersion = object.metadata?.resourceVersion ?? this.#resourceVersion;
    if (type === "BOOKMARK") return;
    if (type === "DELETED") this.items.delete(getNamespacedName(object));
    else this.items.set(getNamespacedName(object), object);
    this.#onChange();
  }
}
