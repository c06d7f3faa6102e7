import { HOST_PORTS } from "../contracts/host-ports.ts";
import { getNodePortAllowedCidrs } from "../spec/addons/cloud.ts";
import { getGatewayAllowedCidrs } from "../spec/addons/gateway.ts";
import { ANY_IPV4_CIDR, getIngressNodes } from "../spec/addons/traffic.ts";
import { getApiAllowedCidrs, hasApiLoadBalancer } from "../spec/api.ts";
import { parsePortRange } from "../spec/network.ts";
import type { NodeSpec } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";
import { listVips } from "./vips.ts";

export type SecurityGroupName = "base" | "control-plane" | "minion" | "bastion" | `pool-${string}`;

/** Only a pool that a rule names has a group of its own. */
const listPoolGroups = ({ network }: Spec): SecurityGroupName[] =>
  [...new Set(network.rules.flatMap(({ pools }) => pools))].map((pool) => `pool-${pool}` as const);

export const listNodeGroups = (spec: Spec, { isControlPlane, pool }: NodeSpec): SecurityGroupName[] => [
  "base",
  isControlPlane ? "control-plane" : "minion",
  ...listPoolGroups(spec).filter((group) => group === `pool-${pool}`),
];

export const listSecurityGroups = (spec: Spec): SecurityGroupName[] => [
  "base",
  "control-plane",
  "minion",
  ...(spec.bastion.enabled ? (["bastion"] as const) : []),
  ...listPoolGroups(spec),
];

/** A CIDR, a group's members, or a VIP that Neutron has yet to allocate. */
export type RuleSource = string | { readonly group: SecurityGroupName } | { readonly vip: string };
type Protocol = "tcp" | "udp" | "icmp";

/** An ingress rule. Egress is open, by Neutron's default. */
export interface FirewallRule {
  /** Unique, and derived from every field: Neutron rejects a duplicate rule, even during a replacement. */
  readonly name: string;
  readonly group: SecurityGroupName;
  readonly from: RuleSource;
  readonly protocol?: Protocol;
  /** The first and the last. */
  readonly ports?: readonly [number, number];
}

type RuleRow = readonly [
  group: SecurityGroupName,
  from: readonly RuleSource[],
  protocol?: Protocol,
  ports?: number | string | undefined,
];

/** A rule opens its port on all of a node's addresses. Each Service's `loadBalancerSourceRanges` isolates them. */
function buildTrafficRows(spec: Spec): RuleRow[] {
  const { ingress, loadBalancers } = spec.addons;
  const allowPorts = (from: readonly string[], protocol: "tcp" | "udp", ports: readonly number[]): RuleRow[] =>
    ports.map((port) => [getIngressNodes(spec).role, from, protocol, port]);
  const pool = loadBalancers.enabled ? [ANY_IPV4_CIDR] : [];
  return [
    ...allowPorts(ingress.enabled ? ingress.allowedCidrs : [], "tcp", [80, 443, ...ingress.extraPorts]),
    ...allowPorts(getGatewayAllowedCidrs(spec) ?? [], "tcp", [443]),
    ...allowPorts(pool, "tcp", loadBalancers.ports),
    ...allowPorts(pool, "udp", loadBalancers.udpPorts),
  ];
}

/** Amphorae and both drivers' health checks come from the nodes' subnet. OVN preserves the client's source address. */
function buildApiRows(spec: Spec): RuleRow[] {
  const { api, network } = spec;
  if (!hasApiLoadBalancer(spec)) return [["control-plane", getApiAllowedCidrs(spec), "tcp", api.port]];
  return [api.port, HOST_PORTS.bootstrap].map((port) => [
    "control-plane",
    [...getApiAllowedCidrs(spec), network.nodeCidr],
    "tcp",
    port,
  ]);
}

const buildBastionRows = ({ bastion, api }: Spec): RuleRow[] => [
  ["bastion", bastion.allowedCidrs, "tcp", 22],
  ["base", [{ group: "bastion" }], "tcp", 22],
  ["control-plane", [{ group: "bastion" }], "tcp", api.port],
];

const GROUP_BY_NODE_SELECTOR = { all: "base", "control-plane": "control-plane", minions: "minion" } as const;

function buildRuleRows(spec: Spec): RuleRow[] {
  const vipSources = listVips(spec)
    .filter(({ nodeRole }) => nodeRole)
    .map(({ name, address }) => (address ? `${address}/32` : { vip: name }));
  return [
    // OVN's remote groups exclude allowed address pairs, so those are listed by CIDR.
    ["base", [{ group: "base" }, spec.network.podCidr, ...vipSources]],
    ["base", spec.ssh.allowedCidrs, "tcp", 22],
    ...buildApiRows(spec),
    ...buildTrafficRows(spec),
    ...(["tcp", "udp"] as const).map(
      (protocol): RuleRow => ["base", getNodePortAllowedCidrs(spec), protocol, "30000-32767"],
    ),
    ...(spec.bastion.enabled ? buildBastionRows(spec) : []),
    ...spec.network.rules.flatMap(({ nodes, pools, from, protocol, ports }) => {
      const groups = pools.length > 0 ? pools.map((pool) => `pool-${pool}` as const) : [GROUP_BY_NODE_SELECTOR[nodes]];
      return groups.map((group): RuleRow => [group, from, protocol, ports]);
    }),
  ];
}

function getSourceName(from: RuleSource): string {
  if (typeof from === "string") return from.replace("/", "_");
  return "vip" in from ? from.vip : from.group.replace("base", "nodes");
}

export function listSecurityGroupRules(spec: Spec): FirewallRule[] {
  const rules = buildRuleRows(spec).flatMap(([group, sources, protocol, ports]) => {
    const [first, last] = parsePortRange(ports ?? 0);
    const range = [...new Set([first, last])];
    return sources.map((from): FirewallRule => {
      const name = [group, protocol, ...range, "from", getSourceName(from)].filter(Boolean).join("-");
      return { name, group, from, ...(protocol && { protocol }), ...(first > 0 && { ports: [first, last] }) };
    });
  });
  return [...new Map(rules.map((rule) => [rule.name, rule])).values()];
}
