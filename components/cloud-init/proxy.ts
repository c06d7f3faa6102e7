import { matchesNoProxyEntry } from "../clients/http/proxy.ts";
import { HOST_CONFIG_DIRECTORY } from "../contracts/host-paths.ts";
import { getAddressLayout, METADATA_ADDRESS } from "../spec/addresses.ts";
import type { Spec } from "../spec/schema.ts";
import { buildSecretFile, joinLines, type NodeFile } from "./files.ts";

export const PROXY_FILE = `${HOST_CONFIG_DIRECTORY}/proxy.env`;

/** Single addresses are listed in addition to their CIDRs, for clients with no CIDR support. */
export function listProxyExceptions({ network, proxy }: Spec): string[] {
  const clusterAddresses = [
    network.nodeCidr,
    network.podCidr,
    network.serviceCidr,
    getAddressLayout({ network })?.api ?? [],
  ].flat();
  // curl does not support wildcards.
  const userEntries = proxy.noProxy.map((entry) => entry.replace(/^\*\./, "."));
  return [
    ...new Set([
      "localhost",
      "127.0.0.1",
      METADATA_ADDRESS,
      ...clusterAddresses,
      ".svc",
      ".cluster.local",
      ...userEntries,
    ]),
  ];
}

function listProxies({ http, https, ftp, socks }: Spec["proxy"]): [scheme: string, url: string][] {
  const byScheme = { http: http ?? socks, https: https ?? http ?? socks, ftp, all: socks };
  return Object.entries(byScheme).filter((entry): entry is [string, string] => entry[1] !== undefined);
}

/** The standard proxy environment variables, in lower and upper case. Empty with no proxy. */
export function buildProxyEnv(spec: Spec): Record<string, string> {
  const entries = listProxies(spec.proxy);
  if (entries.length > 0) entries.push(["no", listProxyExceptions(spec).join()]);
  return Object.fromEntries(
    entries.flatMap(([scheme, value]) =>
      [`${scheme}_proxy`, `${scheme.toUpperCase()}_PROXY`].map((name) => [name, value]),
    ),
  );
}

function buildAptProxyConfig(spec: Spec): string[] {
  const archives = [spec.mirrors.apt, spec.mirrors.aptSecurity].flatMap((url) => (url ? new URL(url) : []));
  const exceptions = spec.proxy.noProxy.map((name) => name.replace(/^\*?\./, ""));
  // apt supports neither domain suffixes nor CIDRs.
  const directArchives = archives.filter((url) =>
    exceptions.some((name) => matchesNoProxyEntry(name.toLowerCase(), url)),
  );
  const direct = [
    ...new Set([...exceptions.filter((name) => /^[\w.-]+$/.test(name)), ...directArchives.map((url) => url.hostname)]),
  ];
  return listProxies(spec.proxy)
    .filter(([scheme]) => scheme !== "all")
    .flatMap(([scheme, url]) => [
      `Acquire::${scheme}::Proxy "${url.replace(/^socks5:/, "socks5h:")}";`,
      ...direct.map((host) => `Acquire::${scheme}::Proxy::${host} "DIRECT";`),
    ]);
}

export function buildProxyFiles(spec: Spec): NodeFile[] {
  // Double quotes mean the same to bash and to systemd's EnvironmentFile.
  const variables = Object.entries(buildProxyEnv(spec)).map(
    ([name, value]) => `${name}="${value.replace(/["\\`$]/g, "\\$&")}"`,
  );
  const apt = buildAptProxyConfig(spec);
  return [
    buildSecretFile(PROXY_FILE, joinLines(variables)),
    ...(apt.length > 0 ? [buildSecretFile("/etc/apt/apt.conf.d/90proxy", joinLines(apt))] : []),
  ];
}
