/**
 * Neutron resources that were deleted out of band. The engine detects that only by a refresh, so the plan
 * gives each a new generation, and that change makes the engine replace it.
 */

import { GENERATION_TAG_PREFIX, OWNER_TAG_PREFIX } from "../contracts/identifiers.ts";
import { type FirewallRule, listSecurityGroupRules } from "../model/firewall.ts";
import type { FloatingIp, ObservedCloud, ObservedRule, Port } from "../model/observed-cloud.ts";
import type { ObservedCluster } from "../model/observed-cluster.ts";
import { API_VIP_NAME, getAdditionalPortOwner, getPortName, listVips, type Vip } from "../model/vips.ts";
import { usesOvn } from "../spec/api.ts";
import { listNodeSpecs } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";
import { cidrContains } from "../util/ip.ts";
import { findExistingIp } from "./attachments.ts";
import { BASTION } from "./bastion.ts";
import type { Finding } from "./health/types.ts";
import type { NetworkPlan } from "./types.ts";

export const getGenerationTags = ({ tags }: Pick<Port, "tags">): string[] =>
  tags.filter((tag) => tag.startsWith(GENERATION_TAG_PREFIX));

/** Before that, nothing can be missing. */
export const isProvisioned = ({ ports, rules }: ObservedCloud): boolean => ports.length + rules.length > 0;

/** The names of the ports' owners, and whether each has a floating IP. */
export const listOwners = (spec: Spec): Pick<Vip, "name" | "floating" | "existingFloatingIp">[] => [
  ...listVips(spec),
  ...(spec.bastion.enabled ? [{ name: BASTION, floating: spec.network.floatingIps }] : []),
  ...listNodeSpecs(spec).map(({ id, floatingIps }) => ({ name: id, floating: floatingIps })),
  ...listNodeSpecs(spec).flatMap((node) =>
    node.additionalNetworks.map((_, index) => ({ name: getAdditionalPortOwner(node, index), floating: false })),
  ),
];

/** By owner. One that has no owner tag yet is identified by its port. */
function indexFloatingIps(spec: Spec, { floatingIps, ports, apiAddress }: ObservedCloud): Map<string, FloatingIp> {
  const owners = new Map(ports.map(({ id, name }) => [id, name.slice(getPortName(spec, "").length)]));
  return new Map(
    floatingIps.flatMap((ip) => {
      const tagged = ip.tags.find((tag) => tag.startsWith(OWNER_TAG_PREFIX))?.slice(OWNER_TAG_PREFIX.length);
      const owner = tagged ?? (ip.address === apiAddress ? API_VIP_NAME : owners.get(ip.portId ?? ""));
      return owner ? [[owner, ip]] : [];
    }),
  );
}

/** Neutron stores the range of all ports as no range. */
const getRuleKey = ({ group, source, protocol, ports }: ObservedRule): string =>
  [group, source, protocol, ports?.join() === "1,65535" ? undefined : ports].join(" ");

function listMissingRules(spec: Spec, cloud: ObservedCloud): FirewallRule[] {
  const existingRuleKeys = new Set(cloud.rules.map(getRuleKey));
  const findAddress = (owner: string) => cloud.ports.find(({ name }) => name === getPortName(spec, owner))?.address;
  return listSecurityGroupRules(spec).filter(({ from, ...rule }) => {
    if (typeof from === "string") return !existingRuleKeys.has(getRuleKey({ ...rule, source: from }));
    const source = "group" in from ? from.group : `${findAddress(from.vip)}/32`;
    return !existingRuleKeys.has(getRuleKey({ ...rule, source }));
  });
}

export function planNetwork(spec: Spec, cloud: ObservedCloud, generation: string): NetworkPlan {
  const newTags = isProvisioned(cloud) ? [GENERATION_TAG_PREFIX + generation] : [];
  const ports = new Map(cloud.ports.map((port) => [port.name, port]));
  const floatingIps = indexFloatingIps(spec, cloud);
  // A floating IP with neither a port nor an owner tag has an unknown owner, so none is replaced while one exists.
  const isAmbiguous = floatingIps.size < cloud.floatingIps.length;
  const [portTags, floatingIpTags] = [new Map<string, string[]>(), new Map<string, string[]>()];
  const associations: NetworkPlan["associations"][number][] = [];
  if (cloud.formerIngressIp) associations.push({ floatingIpId: cloud.formerIngressIp.id, portId: null });
  for (const { name, floating, existingFloatingIp } of listOwners(spec)) {
    const [port, ownIp] = [ports.get(getPortName(spec, name)), floatingIps.get(name)];
    const ip = existingFloatingIp ? findExistingIp(cloud, existingFloatingIp) : ownIp;
    if (existingFloatingIp && ownIp?.portId) associations.push({ floatingIpId: ownIp.id, portId: null });
    portTags.set(name, port ? getGenerationTags(port) : newTags);
    if (floating && !existingFloatingIp)
      floatingIpTags.set(name, ip ? getGenerationTags(ip) : isAmbiguous ? [] : newTags);
    // OVN's load balancer has a port of its own.
    const isDisassociated = floating && port && ip && !ip.portId && !(name === API_VIP_NAME && usesOvn(spec));
    if (isDisassociated) associations.push({ floatingIpId: ip.id, portId: port.id });
  }
  const missingRules = isProvisioned(cloud) ? listMissingRules(spec, cloud) : [];
  return {
    generation,
    portTags,
    floatingIpTags,
    missingRules: new Set(missingRules.map(({ name }) => name)),
    associations,
    softDeletedIds: cloud.softDeletedIds ?? [],
    apiPortId: ports.get(getPortName(spec, API_VIP_NAME))?.id,
    restoresApiAccess: !cloud.apiAddress || missingRules.some((rule) => coversApi(spec, rule)),
  };
}

const coversApi = ({ api }: Spec, { group, protocol, ports }: Omit<ObservedRule, "source">): boolean =>
  (group === "control-plane" || group === "base") &&
  (protocol ?? "tcp") === "tcp" &&
  (!ports || (ports[0] <= api.port && api.port <= ports[1]));

/** Behind NAT or a proxy this machine's address matches no rule, and then the check is skipped. */
function* checkLockout(spec: Spec, cloud: ObservedCloud, address: string): Iterable<Finding> {
  const allowsClient = (rule: Omit<ObservedRule, "source">, source: unknown): boolean =>
    coversApi(spec, rule) && typeof source === "string" && source.includes("/") && cidrContains(source, address);
  if (!cloud.rules.some((rule) => allowsClient(rule, rule.source))) return;
  if (listSecurityGroupRules(spec).some((rule) => allowsClient(rule, rule.from))) return;
  yield {
    kind: "api-lockout",
    severity: "warning",
    subject: "api.allowedCidrs",
    cause: `it no longer contains ${address}, from which this machine reaches the API`,
    remedy:
      "`pulumi up` from this machine will apply it and then fail. Add that address, or run it from an allowed one.",
  };
}

export function* checkNetwork(spec: Spec, cloud: ObservedCloud, cluster: ObservedCluster): Iterable<Finding> {
  if (cluster.reachable && cluster.clientAddress) yield* checkLockout(spec, cloud, cluster.clientAddress);
  const floatingIps = indexFloatingIps(spec, cloud);
  const ports = new Set(cloud.ports.map(({ name }) => name));
  for (const { name, floating, existingFloatingIp } of listVips(spec)) {
    const hasPort = ports.has(getPortName(spec, name));
    const ip = existingFloatingIp ? findExistingIp(cloud, existingFloatingIp) : floatingIps.get(name);
    const finding = { kind: "address-missing", severity: "warning", subject: `The ${name} address` } as const;
    if (!hasPort && (ip || name === API_VIP_NAME)) {
      yield { ...finding, cause: "its port does not exist", remedy: "`pulumi up` creates it." };
    } else if (hasPort && floating && !ip) {
      const remedy = "`pulumi up` allocates another address. Update the DNS records that point to it.";
      yield { ...finding, cause: "it has no floating IP", remedy };
    } else if (hasPort && ip && !ip.portId) {
      yield {
        ...finding,
        cause: `${ip.address} is not associated with its port`,
        remedy: "`pulumi up` restores that.",
      };
    }
  }
}
