/** Polls console logs. All handlers of a run share it, so the load on Nova does not grow with the node count. */

import pThrottle from "p-throttle";
import { hasStatus } from "../clients/http/request.ts";
import type { OpenStack } from "../clients/openstack/client.ts";
import { NonRetryableError } from "../clients/polling.ts";
import { type BootReport, readBootReport } from "../contracts/boot-report.ts";
import { METADATA_KEYS } from "../contracts/identifiers.ts";
import type { ClusterSession } from "./session.ts";

/** Shows a status on the row of the resource with that URN. */
export type StatusListener = (urn: string, status: string) => void;

export interface BootingServer {
  readonly serverId: string;
  readonly name: string;
  readonly isControlPlane: boolean;
  /** The resource whose row shows its progress. */
  readonly urn: string;
  /** Set on a cloud with no console log. A control plane then has the key that the stack gave it. */
  readonly noConsole?: { readonly key?: string };
}

const createRateLimiter = (limit: number) =>
  pThrottle({ limit, interval: 1000 })((call: () => Promise<string>) => call());
/** Calls per second. Control planes have a separate rate limiter, since everything else waits for them. */
const createRateLimiters = () => ({
  controlPlane: createRateLimiter(3),
  minion: createRateLimiter(3),
  metadata: createRateLimiter(5),
});

type RateLimiters = ReturnType<typeof createRateLimiters>;

const indentLines = (lines: readonly string[]): string => lines.map((line) => `\n    ${line}`).join("");

export class BootMonitor {
  report: BootReport = readBootReport("");
  /** Why the console cannot be read. */
  error: Error | undefined;
  readonly #server: BootingServer;
  readonly #rateLimiters: RateLimiters;
  #readAt = 0;
  /** Queried after a 404, which Nova returns both for a missing server and for a missing console. */
  #serverStatus: string | undefined;

  constructor(server: BootingServer, rateLimiters: RateLimiters) {
    this.#rateLimiters = rateLimiters;
    this.#server = server;
    this.report = { ...this.report, ...server.noConsole };
  }

  /** Starts a read if the last one is at least `maxAgeMs` old, and throws if the boot is known to have failed. */
  poll(cloud: OpenStack, maxAgeMs = 4000): void {
    const { name, serverId, isControlPlane, noConsole } = this.#server;
    if (noConsole) return;
    if (this.#serverStatus === "DELETED")
      throw new NonRetryableError(`The server of ${name} was deleted. The next \`pulumi up\` creates a new one.`);
    if (isControlPlane && this.#lacksConsole) {
      throw new NonRetryableError(
        `A control plane is authenticated by a key in its console log, and this cloud gives none (${this.error?.message}). Set consoleLog to false.`,
      );
    }
    if (this.report.failure) {
      const { step, lines } = this.report.failure;
      throw new NonRetryableError(
        `${name} failed at the boot step ${step}:${indentLines(lines)}\nOnce the cause is fixed, \`pulumi up\` replaces its server.`,
      );
    }
    if (Date.now() - this.#readAt < maxAgeMs || this.report.state === "done") return;
    this.#readAt = Number.POSITIVE_INFINITY;
    this.#rateLimiters[isControlPlane ? "controlPlane" : "minion"](() => cloud.getConsoleOutput(serverId))
      .then((output) => {
        [this.report, this.error, this.#serverStatus] = [readBootReport(output), undefined, undefined];
      })
      .catch(async (error: Error) => {
        const status = hasStatus(error, 404) ? await cloud.getServerStatus(serverId).catch(() => undefined) : undefined;
        [this.error, this.#serverStatus] = [error, status];
      })
      .finally(() => {
        this.#readAt = Date.now();
      });
  }

  get #lacksConsole(): boolean {
    return hasStatus(this.error, 403, 501) || (this.#serverStatus === "ACTIVE" && this.report.state === "silent");
  }

  get step(): string {
    if (this.report.state === "silent") return this.error ? `no console log (${this.error.message})` : "booting";
    return this.report.running.join(", ") || "booted";
  }

  get consoleTail(): string {
    if (this.#server.noConsole || this.#lacksConsole)
      return `\n  With no console log, look in /var/log/openstack-k8s on ${this.#server.name}.`;
    return `\n  The console of ${this.#server.name} ends with:${indentLines(this.report.tail)}`;
  }

  reportStatus(onStatus: StatusListener, status = this.step): void {
    onStatus(this.#server.urn, `${this.#server.name}: ${status}`);
  }

  /** Stores `state` in the server's metadata, so that discovery skips the console log. A failure is harmless. */
  async recordState(cloud: OpenStack, state: "ready" | "failed"): Promise<void> {
    const path = `/servers/${this.#server.serverId}/metadata`;
    await this.#rateLimiters
      .metadata(() => cloud.call("compute", "POST", path, { metadata: { [METADATA_KEYS.state]: state } }))
      .catch(() => {});
  }
}

export interface BootMonitorPool {
  readonly rateLimiters: RateLimiters;
  readonly byServerId: Map<string, BootMonitor>;
}

export function getBootMonitor(session: ClusterSession, server: BootingServer): BootMonitor {
  session.bootMonitors ??= { rateLimiters: createRateLimiters(), byServerId: new Map() };
  const { rateLimiters, byServerId } = session.bootMonitors;
  return byServerId.getOrInsertComputed(server.serverId, () => new BootMonitor(server, rateLimiters));
}
