/** Shared controller runtime: the API client, the reconcile loop, and health probes. */
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Backoff, getRetryAfterMs } from "../components/clients/http/backoff.ts";
import { type KubeObject, Kubernetes } from "../components/clients/kubernetes/client.ts";
import { Informer } from "../components/clients/kubernetes/informer.ts";

const SERVICE_ACCOUNT_DIRECTORY = "/var/run/secrets/kubernetes.io/serviceaccount";
/** After a failure, a change waits at most this long, or for `Retry-After`: an address may have to move. */
const MAX_CHANGE_DELAY_MS = 1000;
/** Some managed state, such as routes, can change without a watch event. */
const RESYNC_MS = 30_000;

// Node.js would print the bundle's single source line, which displaces the message from the log's tail.
process.on("uncaughtException", (error) => {
  console.error(error.message);
  process.exit(1);
});

export function requireEnv(name: string): string {
  const value = process.env[name];
  if (value === undefined) throw new Error(`The variable ${name} is not set`);
  return value;
}

/** The kubelet rotates the token's file, so each request reads it. */
export const createInClusterClient = (): Kubernetes =>
  new Kubernetes(
    {
      server: `https://${requireEnv("KUBERNETES_SERVICE_HOST")}:${requireEnv("KUBERNETES_SERVICE_PORT")}`,
      ca: readFileSync(`${SERVICE_ACCOUNT_DIRECTORY}/ca.crt`, "utf8"),
    },
    () => readFileSync(`${SERVICE_ACCOUNT_DIRECTORY}/token`, "utf8"),
  );

/** Reconciles whole collections whenever any of them changes. A burst of changes is coalesced into one run. */
export class Controller {
  readonly kube = createInClusterClient();
  readonly #informers: Informer<KubeObject>[] = [];
  #changed = Promise.withResolvers<void>();
  #converged = false;

  watch<T extends KubeObject>(path: string, query: Record<string, string> = {}): Informer<T> {
    const informer = new Informer<T>(this.kube, path, query, () => this.requestReconcile());
    this.#informers.push(informer);
    return informer;
  }

  requestReconcile(): void {
    this.#changed.resolve();
  }

  async run(reconcile: () => Promise<void>): Promise<never> {
    this.#serveProbes();
    // As a container's PID 1, the process would otherwise ignore SIGTERM.
    if (process.listenerCount("SIGTERM") === 0) process.on("SIGTERM", () => process.exit(0));
    setInterval(() => this.requestReconcile(), RESYNC_MS);
    const backoff = new Backoff();
    let retryTimer: NodeJS.Timeout | undefined;
    for (;;) {
      await this.#changed.promise;
      clearTimeout(retryTimer);
      this.#changed = Promise.withResolvers();
      for (const { error } of this.#informers) if (error) console.error(error.message);
      if (!this.#informers.every(({ synced }) => synced)) continue;
      try {
        await reconcile();
        this.#converged = true;
        backoff.reset();
        await sleep(50);
      } catch (error) {
        console.error((error as Error).message);
        const delayMs = backoff.getNextDelayMs(error);
        retryTimer = setTimeout(() => this.requestReconcile(), delayMs);
        await sleep(Math.min(delayMs, Math.max(MAX_CHANGE_DELAY_MS, getRetryAfterMs(error))));
      }
    }
  }

  #serveProbes(): void {
    const [host, port] = requireEnv("HEALTH_ADDRESS").split(":");
    createServer((request, response) => {
      response.writeHead(request.url === "/live" || this.#converged ? 200 : 503).end();
    }).listen(Number(port), host);
  }
}
