import type { Agent } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import { hasStatus, ignoreStatus, retryRequest, sendForJson } from "../http/request.ts";
import { type ProviderSettings, resolveAuthOptions } from "./credentials.ts";
import { AccessError, describeMissingEndpoint } from "./endpoints.ts";
import { login } from "./keystone.ts";
import { createCloudAgent, explainTlsError } from "./trust.ts";

export type CoreService = "compute" | "network" | "image";
export type Service = CoreService | "volume" | "loadBalancer";
export type EndpointInterface = "public" | "internal" | "admin";

/** What our own calls need. The token is the provider's, and lasts for this run only. */
export interface CloudAccess {
  readonly token: string;
  readonly projectId: string;
  /** The configured region, or else Nova's. Empty on a cloud without regions. */
  readonly region: string;
  readonly interface: EndpointInterface;
  /** Each service's URL, with its version. A cloud may lack Cinder and Octavia. */
  readonly endpoints: Readonly<Record<CoreService, string> & Partial<Record<Service, string>>>;
  /** Keystone's URL, ending in /v3. */
  readonly identity: string;
  readonly tls: {
    readonly ca?: string;
    readonly cert?: string;
    readonly key?: string;
    readonly rejectUnauthorized: boolean;
  };
  /** With these, an expired token is renewed. They may contain a password. */
  readonly settings?: ProviderSettings;
}

const LOAD_BALANCER_RETRY_OPTIONS = {
  retries: Number.POSITIVE_INFINITY,
  minTimeout: 500,
  maxTimeout: 5000,
  maxRetryTime: 600_000,
};

interface Link {
  readonly rel: string;
  readonly href: string;
}

/** The few calls that the provider has no look-up for. All of them are idempotent. */
export class OpenStack {
  readonly access: CloudAccess;
  readonly #agents = new Map<Service, Agent>();
  #token: Promise<string>;

  constructor(access: CloudAccess) {
    this.access = access;
    this.#token = Promise.resolve(access.token);
  }

  async call<T>(service: Service, method: string, path: string, body?: object): Promise<T> {
    const endpoint = this.access.endpoints[service];
    if (!endpoint) throw new AccessError(describeMissingEndpoint(service, this.access));
    const agent = this.#agents.getOrInsertComputed(service, () => createCloudAgent(endpoint, this.access.tls));
    const sendWith = (token: string): Promise<T> => {
      const headers = { "X-Auth-Token": token, Accept: "application/json", "Content-Type": "application/json" };
      const call = { method, headers, agent, timeout: 60_000, body: body && JSON.stringify(body) };
      return retryRequest(() => sendForJson<T>(endpoint + path, call)).catch(explainTlsError(endpoint));
    };
    // Octavia returns 409 for any change to a busy load balancer. Elsewhere, and for a POST, 409 is permanent.
    const retriesOnConflict = service === "loadBalancer" && method !== "POST";
    return pRetry(() => this.#sendAuthorized(sendWith), {
      ...LOAD_BALANCER_RETRY_OPTIONS,
      shouldRetry: ({ error }) => retriesOnConflict && hasStatus(error, 409),
    });
  }

  /** A long wait can outlast the token. Calls that find it expired share one reauthentication. */
  async #sendAuthorized<T>(sendWith: (token: string) => Promise<T>): Promise<T> {
    const usedToken = this.#token;
    return sendWith(await usedToken).catch(async (error: Error) => {
      if (!hasStatus(error, 401)) throw error;
      if (this.#token === usedToken) this.#token = this.#renewToken().catch(() => usedToken);
      if ((await this.#token) === (await usedToken)) throw error;
      return sendWith(await this.#token);
    });
  }

  async #renewToken(): Promise<string> {
    const { settings, projectId, token } = this.access;
    const renewed = settings && (await login(resolveAuthOptions(settings)));
    return renewed?.projectId === projectId ? renewed.token : token;
  }

  get<T>(service: Service, path: string): Promise<T> {
    return this.call(service, "GET", path);
  }

  /** Every page. Only a link's query is used, since a service behind a proxy often misstates its own host. */
  async list<T>(service: Service, path: string, key: string, query: Record<string, string> = {}): Promise<T[]> {
    const items: T[] = [];
    for (let search: string | undefined = new URLSearchParams(query).toString(); search !== undefined;) {
      const page: Record<string, unknown> = await this.get(service, `${path}?${search}`);
      const pageItems = page[key] as T[];
      items.push(...pageItems);
      const links = page[`${key}_links`] as Link[] | undefined;
      const next = (page.next as string | undefined) ?? links?.find(({ rel }) => rel === "next")?.href;
      search = pageItems.length > 0 ? next?.split("?")[1] : undefined;
      // Octavia's links omit the filters.
      const linkQuery = new URLSearchParams(search);
      const missingFilters = Object.entries(query).filter(([name]) => !linkQuery.has(name));
      if (search !== undefined && missingFilters.length > 0) search += `&${new URLSearchParams(missingFilters)}`;
    }
    return items;
  }

  /** Nova's own status, or `DELETED` if there is no such server. */
  async getNovaStatus(id: string): Promise<string> {
    const response = await this.get<{ server?: { status: string } }>("compute", `/servers/${id}`).catch(
      ignoreStatus(404),
    );
    return response ? (response.server?.status ?? "UNKNOWN") : "DELETED";
  }

  /** A cloud with deferred deletion reports a deleted server as SOFT_DELETED. This maps that to `DELETED`. */
  async getServerStatus(id: string): Promise<string> {
    const status = await this.getNovaStatus(id);
    return status === "SOFT_DELETED" ? "DELETED" : status;
  }

  /** Waits for the deletion. A soft-deleted server would keep its port and volumes, so it is force-deleted. */
  async deleteServer(id: string): Promise<void> {
    await this.call("compute", "DELETE", `/servers/${id}`).catch(ignoreStatus(404));
    const deadline = Date.now() + 600_000;
    let isForced = false;
    for (let status = await this.getNovaStatus(id); status !== "DELETED"; status = await this.getNovaStatus(id)) {
      if (Date.now() > deadline) throw new Error(`Server ${id} is still there 10 minutes after its deletion.`);
      if (status === "SOFT_DELETED" && !isForced) {
        await this.call("compute", "POST", `/servers/${id}/action`, { forceDelete: null }).catch(ignoreStatus(404));
        isForced = true;
      } else {
        await sleep(1000);
      }
    }
  }

  async getConsoleOutput(serverId: string): Promise<string> {
    const action = { "os-getConsoleOutput": {} };
    return (await this.call<{ output: string }>("compute", "POST", `/servers/${serverId}/action`, action)).output;
  }
}
