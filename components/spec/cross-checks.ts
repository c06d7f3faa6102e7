/** Checks that span several settings. A section that the schema rejected is absent here. */

import { cidrContains, cidrsOverlap, getPrefixLength, isCidr } from "../util/ip.ts";
import { computeAddressLayout, METADATA_ADDRESS } from "./addresses.ts";
import { hasPublicApi } from "./api.ts";
import { validateCa } from "./certificate-authority.ts";
import { validateComponentFlags } from "./component-flags.ts";
import { getNodePodPrefix, validateControllerManager } from "./controller-manager.ts";
import type { ValidationError } from "./errors.ts";
import { listNodeIndexes } from "./node-specs.ts";
import { MAX_NODES } from "./nodes.ts";
import { validatePoolVersions, validateRulePools } from "./pool-checks.ts";
import type { Spec } from "./schema.ts";

export type CrossCheck = (spec: Partial<Spec>) => Iterable<ValidationError>;

export const CIDR_KEYS = ["nodeCidr", "podCidr", "serviceCidr"] as const;
const RESERVED_CIDRS = ["0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3"];
/** Neutron's DHCP and metadata ports use addresses too. */
const AGENT_ADDRESS_COUNT = 3;

function* validateCidrs({ network }: Partial<Spec>): Iterable<ValidationError> {
  if (!network) return;
  for (const [index, name] of CIDR_KEYS.entries()) {
    const [key, value] = [`network.${name}`, network[name]];
    for (const other of CIDR_KEYS.slice(0, index).filter((other) => cidrsOverlap(value, network[other]))) {
      yield { key, value, hint: `It overlaps network.${other} (${network[other]}). Use disjoint CIDRs.` };
    }
    const reserved = RESERVED_CIDRS.find((cidr) => cidrsOverlap(value, cidr));
    if (reserved) yield { key, value, hint: `It overlaps the reserved ${reserved}. Use a private CIDR.` };
  }
  for (const [index, value] of network.blockedCidrs.entries()) {
    const overlappingKey = CIDR_KEYS.find((name) => cidrsOverlap(value, network[name]));
    const hint = `It overlaps network.${overlappingKey}, which pods need. Use a CIDR outside the cluster.`;
    if (overlappingKey) yield { key: `network.blockedCidrs[${index}]`, value, hint };
  }
}

/** A host that nodes must reach cannot be in `podCidr` or `serviceCidr`, which they route inside the cluster. */
function* validateRequiredHosts({
  network,
  proxy,
  mirrors,
  ntpServers = [],
}: Partial<Spec>): Iterable<ValidationError> {
  if (!network) return;
  const urls = [
    proxy?.http,
    proxy?.https,
    proxy?.ftp,
    proxy?.socks,
    mirrors?.files,
    mirrors?.apt,
    mirrors?.aptSecurity,
  ];
  const urlHosts = [...urls, ...Object.values(mirrors?.registries ?? {})].flatMap((url) =>
    url ? new URL(url).hostname : [],
  );
  const hosts = new Set([...network.dnsServers, ...ntpServers, ...urlHosts]);
  hosts.delete(METADATA_ADDRESS);
  for (const name of ["podCidr", "serviceCidr"] as const) {
    for (const host of [...hosts].filter((host) => cidrContains(network[name], host))) {
      const hint = `It contains ${host}, which nodes must reach. Use another CIDR.`;
      yield { key: `network.${name}`, value: network[name], hint };
    }
  }
}

function* validateCapacity(spec: Partial<Spec>): Iterable<ValidationError> {
  const { network, controlPlane, minionPools } = spec;
  const minions = Object.values(minionPools ?? {}).reduce((sum, pool) => sum + pool.count, 0);
  const nodes = minions + (controlPlane?.count ?? 1);
  if (minions > MAX_NODES) yield { key: "minionPools", value: `${minions} nodes`, hint: `Use at most ${MAX_NODES}.` };
  if (!network) return;
  const addresses = computeAddressLayout(network.nodeCidr).dynamic.size - AGENT_ADDRESS_COUNT;
  if (minions > addresses && !network.subnet) {
    const hint = `It has addresses for ${addresses} minions, not ${minions}. Use a larger CIDR.`;
    yield { key: "network.nodeCidr", value: network.nodeCidr, hint };
  }
  const prefix = getNodePodPrefix(spec);
  const podCidrCount = 2 ** (prefix - getPrefixLength(network.podCidr));
  // A single control plane's replacement joins before the old server is decommissioned.
  const surgeCount = controlPlane?.count === 1 ? 1 : 0;
  if (podCidrCount >= 1 && nodes + surgeCount > podCidrCount) {
    const surge = surgeCount > 0 ? " and one more while the control plane rolls" : "";
    const hint = `It has a /${prefix} for ${podCidrCount} nodes, not ${nodes}${surge}. Use a larger CIDR, fewer nodes, or a larger controlPlane.controllerManager.arguments.node-cidr-mask-size.`;
    yield { key: "network.podCidr", value: network.podCidr, hint };
  }
}

function* validatePools({ minionPools = {} }: Partial<Spec>): Iterable<ValidationError> {
  for (const [name, pool] of Object.entries(minionPools)) {
    const key = `minionPools.${name}`;
    const indexes = new Set(listNodeIndexes(pool));
    for (const index of Object.keys(pool.nodes).filter((index) => !indexes.has(Number(index)))) {
      yield {
        key: `${key}.nodes`,
        value: index,
        hint: "The pool has no node of that index. Remove it, or raise count.",
      };
    }
    for (const duplicates of Map.groupBy(pool.taints, (taint) => `${taint.key}:${taint.effect}`).values()) {
      if (duplicates.length > 1)
        yield { key: `${key}.taints`, value: duplicates, hint: "Keep one taint for each key and effect." };
    }
    const volumeSets = [{}, ...Object.values(pool.nodes).map((node) => node.localVolumes)];
    for (const [volume, { cinder, volumeType }] of [pool.localVolumes, ...volumeSets].flatMap(Object.entries)) {
      const hint = "Only a Cinder volume has a type. Set cinder to true, or remove this.";
      if (volumeType && !cinder) yield { key: `${key}.localVolumes.${volume}.volumeType`, value: volumeType, hint };
    }
    const nested = volumeSets.flatMap((nodeVolumes) => {
      const paths = Object.values({ ...pool.localVolumes, ...nodeVolumes }).map(({ path }) => path);
      // In sort order, a directory's subdirectories directly follow it.
      const sorted = paths.map((path) => `${path}/`).sort();
      return sorted.filter((path, i) => i > 0 && path.startsWith(sorted[i - 1] ?? "")).map((path) => path.slice(0, -1));
    });
    for (const value of new Set(nested)) {
      yield {
        key: `${key}.localVolumes`,
        value,
        hint: "Another volume has or contains this directory. Give each its own.",
      };
    }
  }
}

function* validateSshAccess({ ssh, bastion }: Partial<Spec>): Iterable<ValidationError> {
  const hint = "Nobody could log in. Set ssh.keyPair or ssh.publicKey too.";
  if (ssh && !ssh.keyPair && !ssh.publicKey) {
    if (ssh.user) yield { key: "ssh.user", value: ssh.user, hint };
    if (bastion?.enabled) yield { key: "bastion", value: true, hint };
  }
  if (bastion?.enabled && bastion.allowedCidrs.length === 0) {
    yield { key: "bastion.allowedCidrs", value: undefined, hint: "List the CIDRs that may log in." };
  }
}

function* validateExternalAccess({
  api,
  network,
  controlPlane,
  minionPools = {},
}: Partial<Spec>): Iterable<ValidationError> {
  if (api?.allowedCidrs.length === 0 && (network ? hasPublicApi({ api, network }) : api.public)) {
    const hint = "List the CIDRs that may reach the API, this machine's included; 0.0.0.0/0 is everyone.";
    yield { key: "api.allowedCidrs", value: undefined, hint };
  }
  if (!network || network.floatingIps) return;
  const groups = Object.entries(minionPools).map(([name, pool]) => [`minionPools.${name}`, pool] as const);
  for (const [key, group] of [["controlPlane", controlPlane] as const, ...groups]) {
    const hint = "network.floatingIps is false. Remove one of the two.";
    if (group?.floatingIps) yield { key: `${key}.floatingIps`, value: true, hint };
  }
}

function* validateFloatingIps({ api, network, addons }: Partial<Spec>): Iterable<ValidationError> {
  if (api?.floatingIp && network && !hasPublicApi({ api, network })) {
    const hint = "api.public or network.floatingIps is false. Remove one of the two.";
    yield { key: "api.floatingIp", value: api.floatingIp, hint };
  }
  const [key, value] = ["addons.ingress.floatingIp", addons?.ingress.floatingIp];
  if (value && network?.floatingIps === false)
    yield { key, value, hint: "network.floatingIps is false. Remove one of the two." };
  if (value && value === api?.floatingIp) yield { key, value, hint: "That is api.floatingIp. Use another address." };
}

function* validateExistingSubnet({ network }: Partial<Spec>): Iterable<ValidationError> {
  if (!network?.subnet) return;
  for (const name of ["network", "router", "dnsServers"] as const) {
    const hint = "The stack leaves an existing subnet as it is. Remove this, or network.subnet.";
    if (network[name]?.length) yield { key: `network.${name}`, value: network[name], hint };
  }
}

function* validateKubeProxy({ network, addons }: Partial<Spec>): Iterable<ValidationError> {
  if (network?.cni !== "routed" || addons?.kubeProxy.enabled !== false) return;
  const hint = "Nothing else serves Services on the routed pod network. Remove this, or set network.cni to none.";
  yield { key: "addons.kubeProxy", value: false, hint };
}

/** containerd matches an exception's port. curl and apt, which read these mirrors, ignore such an exception. */
function* validateProxyExceptions({ proxy, mirrors }: Partial<Spec>): Iterable<ValidationError> {
  const urls = [mirrors?.files, mirrors?.apt, mirrors?.aptSecurity].flatMap((url) => (url ? new URL(url) : []));
  const exceptions = proxy?.noProxy ?? [];
  const matches = (entry: string, host: string): boolean => `.${host}`.endsWith(entry.replace(/^(\*?\.)?/, "."));
  const proxied = urls.filter(
    ({ hostname }) =>
      !exceptions.some((entry) => matches(entry, hostname) || (isCidr(entry) && cidrContains(entry, hostname))),
  );
  for (const [index, value] of exceptions.entries()) {
    const url = proxied.find(({ hostname, port, protocol }) =>
      matches(value, `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`),
    );
    const hint = `curl and apt ignore an entry with a port, and would use the proxy for ${url?.hostname}. Remove the port.`;
    if (url) yield { key: `proxy.noProxy[${index}]`, value, hint };
  }
}

function* validateMirrorChecksums({ mirrors }: Partial<Spec>): Iterable<ValidationError> {
  if (mirrors?.checksums !== "mirror" || mirrors.files) return;
  const hint = "The checksum files come from mirrors.files, which is not set. Set it, or remove this.";
  yield { key: "mirrors.checksums", value: mirrors.checksums, hint };
}

export const CROSS_CHECKS: readonly CrossCheck[] = [
  validateExternalAccess,
  validateCidrs,
  validateRequiredHosts,
  validateExistingSubnet,
  validateCapacity,
  validatePools,
  validateSshAccess,
  validateCa,
  validateControllerManager,
  validateComponentFlags,
  validatePoolVersions,
  validateRulePools,
  validateFloatingIps,
  validateKubeProxy,
  validateProxyExceptions,
  validateMirrorChecksums,
];
