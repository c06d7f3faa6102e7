/** Reads the proxy variables as Go does, so that our requests use the same proxy as the providers' and kubectl's. */
import { BlockList, isIP } from "node:net";

const readProxyVariable = (name: string): string => process.env[name] || process.env[name.toUpperCase()] || "";

function isInCidr(host: string, network: string, bits?: string): boolean {
  const family = isIP(host);
  if (!family || family !== isIP(network)) return false;
  const [type, length] = family === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  const prefix = bits === undefined ? length : Number.parseInt(bits, 10);
  if (!(prefix >= 0 && prefix <= length)) return false;
  const blockList = new BlockList();
  blockList.addSubnet(network, prefix, type);
  return blockList.check(host, type);
}

const getHostname = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "");

/** Node.js's `NO_PROXY` parser supports no CIDR, and does not match a bare domain against its subdomains. */
export function matchesNoProxyEntry(entry: string, url: URL): boolean {
  const host = getHostname(url);
  const [network = "", bits] = entry.split("/");
  if (entry === "*" || isInCidr(host, network, bits)) return true;
  const [, name = entry, port] = /^\[?([^:]*|.*(?=\]))\]?:(\d+)$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;
  if (isIP(host)) return isInCidr(host, name);
  return host === name || host.endsWith(`.${name.replace(/^\*?\./, "")}`);
}

export function isLoopback(target: string): boolean {
  const host = getHostname(new URL(target));
  return host === "localhost" || host === "::1" || isInCidr(host, "127.0.0.0", "8");
}

/** The proxy for this URL, if there is one. */
export function getProxyUrl(target: string): string | undefined {
  const url = new URL(target);
  const name = url.protocol === "https:" ? "https_proxy" : "http_proxy";
  const configuredProxy = readProxyVariable(name);
  const noProxyEntries = readProxyVariable("no_proxy").toLowerCase().split(",");
  if (!configuredProxy || noProxyEntries.some((entry) => entry.trim() && matchesNoProxyEntry(entry.trim(), url)))
    return undefined;
  const proxy = configuredProxy.includes("://") ? configuredProxy : `http://${configuredProxy}`;
  if (/^https?:/i.test(proxy) && URL.canParse(proxy)) return proxy;
  // The value is omitted, since it may contain a password.
  throw new Error(`${name.toUpperCase()} must be an http:// or https:// URL. SOCKS proxies are not supported.`);
}
