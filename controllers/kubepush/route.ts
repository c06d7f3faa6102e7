/** Connects to registries with the node's CA certificates and proxy settings. */
import http from "node:http";
import https from "node:https";
import { matchesNoProxyEntry } from "../../components/clients/http/proxy.ts";

export type ProxyVariables = Readonly<Record<string, string>>;

/** Reads the node's proxy.env. */
export const parseProxyVariables = (file: string): ProxyVariables =>
  Object.fromEntries(
    file.matchAll(/^(\w+)="(.*)"$/gm).map(([, name, value = ""]) => [name, value.replace(/\\(.)/g, "$1")]),
  );

export function getProxyUrl(url: URL, variables: ProxyVariables): string | undefined {
  const proxy = variables[`${url.protocol.slice(0, -1)}_proxy`];
  if (!proxy || variables.no_proxy?.split(",").some((entry) => matchesNoProxyEntry(entry.toLowerCase(), url)))
    return undefined;
  if (!/^https?:/.test(proxy)) throw new Error("kubepush cannot use a SOCKS proxy; set proxy.https or proxy.noProxy");
  return proxy;
}

export interface ConnectionSettings {
  readonly ca: string;
  readonly variables: ProxyVariables;
}

/** Keeps one pool of connections for each origin. */
export class HttpAgentPool {
  readonly #settings: ConnectionSettings;
  readonly #byOrigin = new Map<string, http.Agent>();

  constructor(settings: ConnectionSettings) {
    this.#settings = settings;
  }

  getAgent(url: URL): http.Agent {
    const cached = this.#byOrigin.get(url.origin);
    if (cached) return cached;
    const proxy = getProxyUrl(url, this.#settings.variables);
    const options = { keepAlive: true, proxyEnv: { http_proxy: proxy, https_proxy: proxy } };
    // As for containerd, an intermediate CA is a trust anchor.
    const tls = { ca: this.#settings.ca, allowPartialTrustChain: true };
    const agent = url.protocol === "https:" ? new https.Agent({ ...options, ...tls }) : new http.Agent(options);
    this.#byOrigin.set(url.origin, agent);
    return agent;
  }

  close(): void {
    for (const agent of this.#byOrigin.values()) agent.destroy();
  }
}
