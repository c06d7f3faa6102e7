import { getGatewayAllowedCidrs } from "../spec/addons/gateway.ts";
import { getIngressNodes } from "../spec/addons/traffic.ts";
import { getAddressLayout } from "../spec/addresses.ts";
import { hasApiLoadBalancer, hasPublicApi } from "../spec/api.ts";
import type { NodeSpec } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";

/** An address that keepalived moves between nodes. It has a port that no server is bound to. */
export interface Vip {
  readonly name: string;
  /** On an existing subnet, Neutron allocates it. */
  readonly address: string | undefined;
  /** If undefined, a load balancer serves it. */
  readonly nodeRole: "control-plane" | "minion" | undefined;
  /** Whether it has a floating IP, of the stack's or of the user's. */
  readonly floating: boolean;
  /** The user's floating IP. */
  readonly existingFloatingIp?: string | undefined;
}

export const API_VIP_NAME = "api";
export const INGRESS_VIP_NAME = "ingress";
export const ADDONS_VIP_NAME = "addons";

function buildServiceVips(
  spec: Spec,
  addresses: readonly (readonly [name: string, address: string | undefined])[],
): Vip[] {
  const nodeRole = getIngressNodes(spec).role;
  return addresses.map(([name, address]) => ({
    name,
    address,
    nodeRole,
    floating: spec.network.floatingIps,
    existingFloatingIp: name === INGRESS_VIP_NAME ? spec.addons.ingress.floatingIp : undefined,
  }));
}

/** The addresses of the stack's own Services. */
export function listReservedVips(spec: Spec): Vip[] {
  const { ingress, addons } = getAddressLayout(spec) ?? {};
  return buildServiceVips(spec, [
    ...(spec.addons.ingress.enabled ? [[INGRESS_VIP_NAME, ingress] as const] : []),
    ...(getGatewayAllowedCidrs(spec) ? [[ADDONS_VIP_NAME, addons] as const] : []),
  ]);
}

/** The addresses that users' Services and claims are allocated from. */
export function listPoolVips(spec: Spec): Vip[] {
  const { enabled, addresses } = spec.addons.loadBalancers;
  const pool = Array.from(
    { length: enabled ? addresses : 0 },
    (_, index) => getAddressLayout(spec)?.loadBalancers[index],
  );
  return buildServiceVips(
    spec,
    // With no hyphen, so that a pool of minions named `balancer` gets ports of other names.
    pool.map((address, index) => [`balancer${index}`, address]),
  );
}

export const listVips = (spec: Spec): Vip[] => [
  {
    name: API_VIP_NAME,
    address: getAddressLayout(spec)?.api,
    nodeRole: hasApiLoadBalancer(spec) ? undefined : "control-plane",
    floating: hasPublicApi(spec),
    existingFloatingIp: spec.api.floatingIp,
  },
  ...listReservedVips(spec),
  ...listPoolVips(spec),
];

/** The VIPs that a node may send from. */
export function listNodeVips(spec: Spec, nodeSpec: NodeSpec): Vip[] {
  const role = nodeSpec.isControlPlane ? "control-plane" : "minion";
  return listVips(spec).filter(({ nodeRole }) => nodeRole === role);
}

/** The owner's name of a node's port in the additional network of that index. */
export const getAdditionalPortOwner = ({ id }: NodeSpec, index: number): string => `${id}-net${index}`;

export const getPortName = (spec: Spec, ownerName: string): string => `${spec.name}-${ownerName}`;
