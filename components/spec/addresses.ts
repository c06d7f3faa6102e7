import { getAddressAt, getCidrSize } from "../util/ip.ts";
import type { Spec } from "./schema.ts";

export const METADATA_ADDRESS = "169.254.169.254";
export const MAX_CONTROL_PLANES = 5;
/** The default prefix length of each node's pod CIDR. */
export const NODE_POD_PREFIX = 24;

/** Address offsets within `network.nodeCidr`. Live clusters depend on these values. */
const ADDRESS_OFFSETS = {
  gateway: 1,
  api: 2,
  controlPlanes: 3,
  ingress: 8,
  addons: 9,
  loadBalancers: 10,
  dynamic: 20,
} as const;

export interface AddressLayout {
  readonly gateway: string;
  readonly api: string;
  /** Every address that a control plane can have, so that keepalived's peers never change. */
  readonly controlPlanes: readonly string[];
  readonly ingress: string;
  readonly addons: string;
  readonly loadBalancers: readonly string[];
  /** Neutron's allocation pool, for minions and DHCP agents. */
  readonly dynamic: { readonly start: string; readonly end: string; readonly size: number };
}

export function computeAddressLayout(nodeCidr: string): AddressLayout {
  const getAddress = (offset: number): string => getAddressAt(nodeCidr, offset);
  const listAddresses = (from: number, length: number): string[] =>
    Array.from({ length }, (_, index) => getAddress(from + index));
  const last = getCidrSize(nodeCidr) - 2;
  return {
    gateway: getAddress(ADDRESS_OFFSETS.gateway),
    api: getAddress(ADDRESS_OFFSETS.api),
    controlPlanes: listAddresses(ADDRESS_OFFSETS.controlPlanes, MAX_CONTROL_PLANES),
    ingress: getAddress(ADDRESS_OFFSETS.ingress),
    addons: getAddress(ADDRESS_OFFSETS.addons),
    loadBalancers: listAddresses(
      ADDRESS_OFFSETS.loadBalancers,
      ADDRESS_OFFSETS.dynamic - ADDRESS_OFFSETS.loadBalancers,
    ),
    dynamic: {
      start: getAddress(ADDRESS_OFFSETS.dynamic),
      end: getAddress(last),
      size: last - ADDRESS_OFFSETS.dynamic + 1,
    },
  };
}

/** `undefined` on an existing subnet, where Neutron allocates every address. */
export const getAddressLayout = ({ network }: Pick<Spec, "network">): AddressLayout | undefined =>
  network.subnet ? undefined : computeAddressLayout(network.nodeCidr);

/** kubeadm points every kubelet at the service CIDR's tenth address. */
export const getClusterDnsAddress = (serviceCidr: string): string => getAddressAt(serviceCidr, 10);
