import ipaddr from "ipaddr.js";
import { cidrContains } from "../util/ip.ts";
import { NODE_POD_PREFIX } from "./addresses.ts";
import { address, choice, cidr, flag, list, map, matching, nameOrId, section, serverUrl, text } from "./values.ts";

/** The first and last port of `9100` or `30000-32767`. */
export function parsePortRange(ports: string | number): [first: number, last: number] {
  const [first = 0, last = first] = String(ports).split("-").map(Number);
  return [first, last];
}

function isPortRange(value: string): boolean {
  const [first, last] = parsePortRange(value);
  return /^[1-9]\d*(-[1-9]\d*)?$/.test(value) && first <= last && last <= 65535;
}

const rule = section({
  protocol: choice("tcp", "udp", "icmp").default("tcp").describe("The protocol."),
  ports: text("Use a port or a range, such as 9100 or 30000-32767.", isPortRange)
    .optional()
    .describe("A port or a range. Required, except for icmp."),
  from: list(cidr())
    .refine((cidrs) => cidrs.length > 0, "List at least one CIDR; 0.0.0.0/0 is everyone.")
    .describe("The ranges that may connect."),
  nodes: choice("all", "control-plane", "minions").default("all").describe("The nodes that it opens."),
  pools: list(text("Use a name from minionPools.")).default([]).describe("Limits it to the nodes of these pools."),
}).superRefine(({ protocol, ports }, context) => {
  if ((protocol === "icmp") === (ports === undefined)) return;
  context.addIssue({ code: "custom", path: ["ports"], message: ports ? "icmp has none. Remove it." : "Name them." });
});

const UNROUTABLE_CIDRS = ["0.0.0.0/8", "127.0.0.0/8", "224.0.0.0/3"];

const dnsServers = list(
  address.refine(
    (value) => !UNROUTABLE_CIDRS.some((unroutableCidr) => cidrContains(unroutableCidr, value)),
    "Nodes and CoreDNS cannot query a loopback, multicast or unspecified address. Use the upstream resolver's address.",
  ),
).refine((servers) => new Set(servers).size === servers.length, "Neutron rejects duplicates. List each address once.");

export const network = section({
  subnet: nameOrId("subnet").optional().describe("An existing subnet for the nodes, routed already. Immutable."),
  network: nameOrId("network")
    .optional()
    .describe("An existing network, in which the stack makes its subnet. Immutable."),
  router: nameOrId("router").optional().describe("An existing router, to which the stack joins its subnet. Immutable."),
  floatingIps: flag
    .default(true)
    .describe("With `false` nothing gets a floating IP, as on a provider network. Immutable."),
  rules: list(rule).default([]).describe("Further ports to open on the nodes."),
  nodeCidr: cidr(8, 27)
    .default("10.0.0.0/24")
    .describe("The range of the nodes' subnet, an existing one's too. Immutable."),
  podCidr: cidr(8, NODE_POD_PREFIX)
    .default("10.246.0.0/16")
    .describe("The pods' range, a /24 for each node. Immutable."),
  serviceCidr: cidr(12, 27).default("10.96.0.0/16").describe("The Services' range. Immutable."),
  dnsServers: dnsServers.default([]).describe("The nodes' resolvers. With none, Neutron's own are used."),
  cni: choice("routed", "none").default("routed").describe("The pod network; with `none` you install one. Immutable."),
  blockedCidrs: list(cidr())
    .default([])
    .describe("Ranges that pods cannot reach, besides the metadata service, which is always blocked."),
});

/** With no port, curl defaults to 1080, while apt and containerd default to 80. */
const proxyUrl = serverUrl("http", "https").transform((url) =>
  url.startsWith("http:") && !new URL(url).port ? url.replace(/^http:\/\/[^/]*/, "$&:80") : url,
);

/** curl, apt and containerd have no wildcard in common but a domain suffix. */
const isProxyException = (value: string): boolean =>
  value.includes("/") ? ipaddr.isValidCIDR(value) : /^(\*\.)?[\w.:-]+$/.test(value);

export const proxy = section({
  http: proxyUrl.optional().describe("The proxy for HTTP, and for HTTPS unless `https` is set."),
  https: proxyUrl.optional().describe("The proxy for HTTPS."),
  ftp: proxyUrl.optional().describe("The proxy for FTP."),
  socks: serverUrl("socks5", "socks5h").optional().describe("The proxy for whatever has no other."),
  noProxy: list(
    text("Use one host, .domain or range for each entry, such as .corp.example or 10.20.0.0/16.", isProxyException),
  )
    .default([])
    .describe("Hosts, domains and ranges to reach directly, besides the cluster's own."),
});

export const registryHost = matching(
  /^(default|[a-z0-9][a-z0-9.-]*(:\d+)?)$/,
  "Use a registry's host, such as registry.k8s.io, with no scheme or path.",
);

const mirrorUrl = serverUrl("https", "http");

export const mirrors = section({
  files: mirrorUrl.optional().describe("Serves each upstream `https://HOST/PATH` at `MIRROR/HOST/PATH`."),
  checksums: choice("pinned", "mirror")
    .default("pinned")
    .describe(
      "With `mirror`, nodes verify downloads against the checksum files in `files`, which may then hold your own builds.",
    ),
  apt: mirrorUrl.optional().describe("The distribution's package archive."),
  aptSecurity: mirrorUrl.optional().describe("Its security archive, if that is not under `apt` too, as with Debian."),
  registries: map(registryHost, mirrorUrl)
    .default({})
    .describe("A mirror for each registry host; `default` serves all others."),
});
