/** The cluster's network placement: which Neutron resources it creates, and which existing ones it uses. */

import { METADATA_KEYS, readMetadataValue } from "../contracts/identifiers.ts";
import { UNKNOWN } from "../contracts/unknown.ts";
import type { NamedResource, Network, ObservedCloud, Subnet } from "../model/observed-cloud.ts";
import { API_VIP_NAME, listVips } from "../model/vips.ts";
import { hasApiLoadBalancer, hasPublicApi } from "../spec/api.ts";
import type { ValidationError } from "../spec/errors.ts";
import type { Spec } from "../spec/schema.ts";
import { filterByNameOrId, resolveExternalNetwork, resolveNameOrId } from "./names.ts";
import type { NetworkPlacement } from "./types.ts";

type PlacementSettings = Record<string, string | boolean | undefined>;

const DEFAULT_PLACEMENT: PlacementSettings = { "api.mode": "vip", "api.public": true, "network.floatingIps": true };

/** What a live cluster cannot change, though a backup may be restored with other values. Defaults are left out. */
export function getPlacementSettings(spec: Spec, placement: NetworkPlacement): PlacementSettings {
  const { api, network } = spec;
  const settings: PlacementSettings = {
    "api.mode": api.mode,
    "api.floatingIp": api.floatingIp,
    "api.public": hasPublicApi(spec) || !network.floatingIps,
    ...(hasApiLoadBalancer(spec) && {
      "api.octavia.provider": api.octavia.provider,
      "api.octavia.flavorId": api.octavia.flavorId,
    }),
    "network.floatingIps": network.floatingIps,
    "network.subnet": placement.subnetId,
    "network.network": network.network && placement.network?.id,
    "network.router": placement.routerId,
  };
  return Object.fromEntries(Object.entries(settings).filter(([key, value]) => value !== DEFAULT_PLACEMENT[key]));
}

const readRecordedPlacement = ({ servers: [server] }: ObservedCloud): PlacementSettings | undefined =>
  server && JSON.parse(readMetadataValue(server, METADATA_KEYS.placement) || "{}");

function* validatePlacementUnchanged(
  spec: Spec,
  placement: NetworkPlacement,
  recorded: PlacementSettings,
): Iterable<ValidationError> {
  const desired = getPlacementSettings(spec, placement);
  for (const key of Object.keys({ ...recorded, ...desired })) {
    const [before, value] = [recorded[key] ?? DEFAULT_PLACEMENT[key], desired[key] ?? DEFAULT_PLACEMENT[key]];
    if (before === value || value === UNKNOWN) continue;
    const revertHint = before === undefined ? "Remove it" : `Set it back to ${before}`;
    yield { key, value, hint: `A cluster with servers cannot change it. ${revertHint}, or create a new stack.` };
  }
}

/** Only a network's owner may give a port an allowed address pair, a subnet, or a specific fixed IP. */
function* validateSharedNetwork(spec: Spec, { name }: Network): Iterable<ValidationError> {
  const cause = `Another project owns the network ${name}, so Neutron allows no address pairs there.`;
  if (!hasApiLoadBalancer(spec)) yield { key: "api.mode", value: spec.api.mode, hint: `${cause} Use octavia.` };
  if (spec.network.cni === "routed") {
    const hint = `${cause} Use none, and install a CNI with an overlay, such as Cilium.`;
    yield { key: "network.cni", value: spec.network.cni, hint };
  }
  const addresses = listVips(spec).filter((address) => address.name !== API_VIP_NAME);
  if (addresses.length > 0) {
    const hint = `${cause} Switch off the ingress, loadBalancers and whatever the gateway exposes.`;
    yield { key: "addons", value: addresses.map((address) => address.name), hint };
  }
}

function* validateSubnet({ network }: Spec, subnet: Subnet): Iterable<ValidationError> {
  if (subnet.cidr !== network.nodeCidr) {
    yield { key: "network.nodeCidr", value: network.nodeCidr, hint: `Use the subnet's CIDR, ${subnet.cidr}.` };
  }
}

const needsFloatingIps = (spec: Spec): boolean =>
  listVips(spec).some(({ floating }) => floating) ||
  (spec.bastion.enabled && spec.network.floatingIps) ||
  [spec.controlPlane, ...Object.values(spec.minionPools)].some(({ floatingIps }) => floatingIps);

function resolveExisting<T extends NamedResource>(
  kind: "subnet" | "network" | "router",
  { network }: Spec,
  cloud: ObservedCloud,
  all: readonly T[],
  errors: ValidationError[],
): T | undefined {
  const [key, value] = [`network.${kind}`, network[kind]];
  if (!value) return undefined;
  // A second resource with the same name does not affect a live cluster.
  const inUse = filterByNameOrId(all, value).find(({ id }) => id === readRecordedPlacement(cloud)?.[key]);
  return inUse ?? resolveNameOrId(kind, key, value, all, errors);
}

function planExternalNetwork(
  spec: Spec,
  cloud: ObservedCloud,
  gateway: string | null | undefined,
  errors: ValidationError[],
) {
  const { subnet, router, floatingIps } = spec.network;
  if (!subnet && !router) return resolveExternalNetwork(spec, cloud, errors);
  if (!floatingIps) return undefined;
  if (gateway !== null) {
    const externalNetworkId = gateway ?? cloud.externalNetworkId;
    return resolveExternalNetwork(spec, { ...cloud, externalNetworkId }, needsFloatingIps(spec) ? errors : []);
  }
  if (needsFloatingIps(spec)) {
    const hint = "No router connects it to an external network. Add one, or set network.floatingIps to false.";
    errors.push({ key: subnet ? "network.subnet" : "network.router", value: subnet ?? router, hint });
  }
  return undefined;
}

export function planNetworkPlacement(spec: Spec, cloud: ObservedCloud, errors: ValidationError[]): NetworkPlacement {
  const { subnets, networks, routers } = cloud.existing;
  const initialErrorCount = errors.length;
  const subnet = resolveExisting("subnet", spec, cloud, subnets, errors);
  const router = resolveExisting("router", spec, cloud, routers, errors);
  const network = subnet
    ? networks.find(({ id }) => id === subnet.networkId)
    : resolveExisting("network", spec, cloud, networks, errors);
  const isResolved = errors.length === initialErrorCount;
  const getId = (named: NamedResource | undefined, setting: string | undefined) => named?.id ?? (setting && UNKNOWN);
  const networkId = getId(network, spec.network.subnet ?? spec.network.network);
  const placement: NetworkPlacement = {
    externalNetwork: planExternalNetwork(spec, cloud, (subnet ?? router)?.externalNetworkId, errors),
    subnetId: getId(subnet, spec.network.subnet),
    routerId: getId(router, spec.network.router),
    network: networkId ? { id: networkId, mtu: network?.mtu ?? 1500 } : undefined,
    isInOtherProject: network?.isInOtherProject ?? false,
  };

  const key = spec.network.subnet ? "network.subnet" : "network.network";
  const value = spec.network.subnet ?? spec.network.network;
  if (subnet) errors.push(...validateSubnet(spec, subnet));
  if (network?.isInOtherProject && subnet) errors.push(...validateSharedNetwork(spec, network));
  else if (network?.isInOtherProject)
    errors.push({ key, value, hint: "Another project owns it. Set network.subnet instead." });
  if (network?.portSecurity === false) {
    errors.push({
      key,
      value,
      hint: "The network has port security off, so nodes would be open to all. Use another.",
    });
  }
  const recorded = readRecordedPlacement(cloud);
  if (recorded && isResolved) errors.push(...validatePlacementUnchanged(spec, placement, recorded));
  return placement;
}

export function* validateOctavia(spec: Spec, { octaviaProviders }: ObservedCloud): Iterable<ValidationError> {
  const { api, addons } = spec;
  const providers = {
    ...(hasApiLoadBalancer(spec) && { "api.octavia.provider": api.octavia.provider }),
    ...(addons.cloudController.enabled && { "addons.cloudController.provider": addons.cloudController.provider }),
  };
  for (const [key, value] of Object.entries(providers)) {
    if (octaviaProviders && !octaviaProviders.includes(value)) {
      yield { key, value, hint: `Use one of ${octaviaProviders.join(", ")}.` };
    }
  }
  if (octaviaProviders !== null) return;
  if (hasApiLoadBalancer(spec)) yield { key: "api.mode", value: api.mode, hint: "This cloud has no Octavia. Use vip." };
  if (addons.cloudController.enabled) {
    const hint = "This cloud has no Octavia. Set it to false, and use addons.loadBalancers.";
    yield { key: "addons.cloudController", value: true, hint };
  }
}
