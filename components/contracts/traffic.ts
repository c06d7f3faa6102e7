/** Shared by the stack and the controllers that serve its VIPs. It imports nothing, to keep their bundles small. */

export const TRAFFIC_API_GROUP = "openstack-k8s.io";
export const TRAFFIC_API_PATH = `/apis/${TRAFFIC_API_GROUP}/v1`;

export const VIP_MANAGER_NAME = "address-holder";
/** The namespace of the pool's controller and of every claim's Traefik. */
export const LOAD_BALANCER_NAMESPACE = "load-balancers";

/** The `loadBalancerClass` of the Service that serves a reserved address is this, then the address's name. */
export const RESERVED_CLASS = `${TRAFFIC_API_GROUP}/reserved-`;
/** The pool serves Services of this class, and those with none. */
export const POOL_CLASS = `${TRAFFIC_API_GROUP}/pool`;
/** The label of the objects that are created for a claim. */
export const CLAIM_LABEL = `${TRAFFIC_API_GROUP}/claim`;
/** The condition that tells why a Service has no address. */
export const ASSIGNED_CONDITION = `${TRAFFIC_API_GROUP}/Assigned`;

export interface VipAddress {
  readonly name: string;
  /** On the nodes' network. Neutron translates the floating IP to it, so it is the one that nodes see. */
  readonly fixed: string;
  /** With no floating IP, the fixed address again. */
  readonly floating: string;
}

export interface VrrpAddress extends VipAddress {
  readonly routerId: number;
}

/** A Service's `status.loadBalancer.ingress`. kube-proxy forwards what arrives for either. */
export const buildIngressStatus = ({ floating, fixed }: VipAddress): { ip: string }[] =>
  [...new Set([floating, fixed])].map((ip) => ({ ip }));

interface HasStatus {
  readonly status?: { readonly loadBalancer?: { readonly ingress?: readonly { readonly ip?: string }[] } };
}

export const listIngressIps = (service: HasStatus): string[] =>
  service.status?.loadBalancer?.ingress?.flatMap(({ ip }) => ip ?? []) ?? [];

export const hasIngressAddress = (service: HasStatus, address: VipAddress): boolean =>
  listIngressIps(service).join() ===
  buildIngressStatus(address)
    .map(({ ip }) => ip)
    .join();

interface HasMetadata {
  readonly metadata?: { readonly name?: string; readonly namespace?: string; readonly creationTimestamp?: string };
}

export const getServicePath = ({ metadata }: HasMetadata): string =>
  `/api/v1/namespaces/${metadata?.namespace}/services/${metadata?.name}`;

export function sortOldestFirst<T extends HasMetadata>(objects: readonly T[]): T[] {
  const getSortKey = ({ metadata }: T): string =>
    `${metadata?.creationTimestamp} ${metadata?.namespace}/${metadata?.name}`;
  return objects.toSorted((a, b) => (getSortKey(a) < getSortKey(b) ? -1 : 1));
}
