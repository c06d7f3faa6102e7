/**
 * Allocates pool addresses to Services. A LoadBalancer is named after its address, so the API enforces uniqueness.
 * It is created before a Service's status lists the address, and deleted only after the status no longer does. So no
 * address is allocated twice, even if the controller is killed at any point or its Service cache is stale.
 */
import type { Service } from "kubernetes-types/core/v1.js";
import { ignoreStatus } from "../../components/clients/http/request.ts";
import { getNamespacedName, getObjectName, type Kubernetes } from "../../components/clients/kubernetes/client.ts";
import {
  ASSIGNED_CONDITION,
  buildIngressStatus,
  CLAIM_LABEL,
  getServicePath,
  hasIngressAddress,
  LOAD_BALANCER_NAMESPACE,
  listIngressIps,
  POOL_CLASS,
  sortOldestFirst,
  TRAFFIC_API_GROUP,
  TRAFFIC_API_PATH,
  type VipAddress,
} from "../../components/contracts/traffic.ts";
import { runAllSequentially, updateStatus } from "./report.ts";
import { buildFalseCondition, type ConditionState, type LoadBalancer, type PoolSettings } from "./types.ts";

export const LOAD_BALANCER_OBJECTS_PATH = `${TRAFFIC_API_PATH}/loadbalancers`;
const LOAD_BALANCER_TYPE_META = { apiVersion: `${TRAFFIC_API_GROUP}/v1`, kind: "LoadBalancer" };

type Pool = Pick<PoolSettings, "addresses" | "open">;

const isPoolService = ({ spec }: Service): boolean =>
  spec?.type === "LoadBalancer" && (spec.loadBalancerClass ?? POOL_CLASS) === POOL_CLASS;

const matchesRequestedAddress = ({ floating, fixed }: VipAddress, { spec }: Service): boolean =>
  !spec?.loadBalancerIP || [floating, fixed].includes(spec.loadBalancerIP);

const referencesService = (loadBalancer: LoadBalancer, service: Service): boolean =>
  loadBalancer.spec.service.uid === service.metadata?.uid;

function checkPortsOpen({ spec }: Service, { open }: Pool): ConditionState | undefined {
  const closed = spec?.ports
    ?.map(({ port, protocol = "TCP" }) => `${port}/${protocol}`)
    .filter((it) => !open.includes(it));
  if (!closed?.length) return undefined;
  const hint = "Use another, or list it in the stack's addons.loadBalancers.ports or udpPorts.";
  return buildFalseCondition(
    "PortNotOpen",
    `The pool does not open ${closed.join(", ")}; it opens ${open.join(", ") || "nothing"}. ${hint}`,
  );
}

function buildNoAddressCondition(service: Service, { addresses }: Pool): ConditionState {
  const requestedAddress = service.spec?.loadBalancerIP;
  if (!requestedAddress) {
    const hint = "Free one, or raise the stack's addons.loadBalancers.addresses.";
    return buildFalseCondition("PoolExhausted", `Every address of the pool (${addresses.length}) is in use. ${hint}`);
  }
  if (addresses.some((address) => matchesRequestedAddress(address, service)))
    return buildFalseCondition("AddressInUse", `${requestedAddress} is in use.`);
  return buildFalseCondition(
    "AddressNotInPool",
    `The pool has ${addresses.map((it) => it.floating).join(", ")}, not ${requestedAddress}.`,
  );
}

/** One pass over the Services. */
class Allocation {
  readonly #kube: Kubernetes;
  readonly #pool: Pool;
  readonly #services: readonly Service[];
  readonly #loadBalancers: Set<LoadBalancer>;

  constructor(kube: Kubernetes, pool: Pool, services: readonly Service[], loadBalancers: readonly LoadBalancer[]) {
    [this.#kube, this.#pool, this.#services, this.#loadBalancers] = [kube, pool, services, new Set(loadBalancers)];
  }

  /** The address of `loadBalancer`, if it is still in the pool and still matches the request of `service`. */
  #getValidAddress(loadBalancer: LoadBalancer, service: Service): VipAddress | undefined {
    const address = this.#pool.addresses.find(({ name }) => name === getObjectName(loadBalancer));
    const current = address?.floating === loadBalancer.spec.address && address.fixed === loadBalancer.spec.fixedAddress;
    return current &&
      referencesService(loadBalancer, service) &&
      isPoolService(service) &&
      matchesRequestedAddress(address, service)
      ? address
      : undefined;
  }

  /** Two controllers may each have created one. Prefers the one in the Service's status, or else the first. */
  #findLoadBalancer(service: Service): LoadBalancer | undefined {
    const valid = [...this.#loadBalancers].filter((loadBalancer) => this.#getValidAddress(loadBalancer, service));
    return valid.find(({ spec }) => listIngressIps(service).includes(spec.fixedAddress)) ?? valid[0];
  }

  async releaseIfUnused(loadBalancer: LoadBalancer): Promise<void> {
    if (this.#services.some((service) => this.#findLoadBalancer(service) === loadBalancer)) return;
    const path = getServicePath({ metadata: loadBalancer.spec.service });
    const service = await this.#kube.get<Service>(path);
    if (service && referencesService(loadBalancer, service)) {
      if (this.#findLoadBalancer(service) === loadBalancer) return;
      const conditions = service.status?.conditions?.filter(({ type }) => type !== ASSIGNED_CONDITION);
      const isPublished = listIngressIps(service).includes(loadBalancer.spec.fixedAddress);
      const status = isPublished || !isPoolService(service) ? { conditions, loadBalancer: { ingress: null } } : {};
      await this.#kube.patch(`${path}/status`, {
        metadata: { resourceVersion: service.metadata?.resourceVersion },
        status,
      });
    }
    const preconditions = { uid: loadBalancer.metadata?.uid };
    await this.#kube
      .call("DELETE", `${LOAD_BALANCER_OBJECTS_PATH}/${getObjectName(loadBalancer)}`, { preconditions })
      .catch(ignoreStatus(404));
    this.#loadBalancers.delete(loadBalancer);
    console.log(`${loadBalancer.spec.address} is free`);
  }

  /** A LoadBalancer may have been deleted externally. Its address stays with the Service whose status lists it. */
  async #isPublishedByOther(address: VipAddress, service: Service): Promise<boolean> {
    const all = await this.#kube.list<Service>("/api/v1/services", { fieldSelector: "spec.type=LoadBalancer" });
    return all.some(
      (other) => other.metadata?.uid !== service.metadata?.uid && listIngressIps(other).includes(address.fixed),
    );
  }

  async #allocateAddress(service: Service): Promise<LoadBalancer | undefined> {
    const allocatedNames = [...this.#loadBalancers].map(getObjectName);
    const free = this.#pool.addresses.filter(
      (address) => !allocatedNames.includes(address.name) && matchesRequestedAddress(address, service),
    );
    for (const address of [...free.filter((it) => hasIngressAddress(service, it)), ...free]) {
      if (await this.#isPublishedByOther(address, service)) continue;
      const { namespace, name, uid, annotations } = service.metadata ?? {};
      const claim = namespace === LOAD_BALANCER_NAMESPACE ? annotations?.[CLAIM_LABEL] : undefined;
      const spec = { address: address.floating, fixedAddress: address.fixed, service: { namespace, name, uid }, claim };
      const loadBalancer = { ...LOAD_BALANCER_TYPE_META, metadata: { name: address.name }, spec };
      const created = await this.#kube.call<LoadBalancer>("POST", LOAD_BALANCER_OBJECTS_PATH, loadBalancer);
      this.#loadBalancers.add(created);
      return created;
    }
    return undefined;
  }

  /** A Service that has an address keeps it when it adds a port that is not open. */
  async reconcileService(service: Service): Promise<void> {
    const closed = checkPortsOpen(service, this.#pool);
    const canAllocate = !closed || listIngressIps(service).length > 0;
    const loadBalancer =
      this.#findLoadBalancer(service) ?? (canAllocate ? await this.#allocateAddress(service) : undefined);
    const address = loadBalancer && this.#getValidAddress(loadBalancer, service);
    const assigned = address && { holds: true, reason: "Assigned", message: `Its address is ${address.floating}.` };
    const isCurrent = address ? hasIngressAddress(service, address) : listIngressIps(service).length === 0;
    const written = await updateStatus(this.#kube, service, {
      apiVersion: "v1",
      kind: "Service",
      path: getServicePath(service),
      type: ASSIGNED_CONDITION,
      decision: closed ?? assigned ?? buildNoAddressCondition(service, this.#pool),
      changes: isCurrent ? {} : { loadBalancer: { ingress: address ? buildIngressStatus(address) : null } },
    });
    if (!loadBalancer || !written) return;
    await updateStatus(this.#kube, loadBalancer, {
      ...LOAD_BALANCER_TYPE_META,
      path: `${LOAD_BALANCER_OBJECTS_PATH}/${getObjectName(loadBalancer)}`,
      type: "Assigned",
      decision: { holds: true, reason: "Assigned", message: `It leads to the Service ${getNamespacedName(service)}.` },
    });
  }
}

/** `services` may be stale. The oldest Service is allocated first. */
export async function allocateAddresses(kube: Kubernetes, pool: Pool, services: readonly Service[]): Promise<void> {
  const loadBalancers = await kube.list<LoadBalancer>(LOAD_BALANCER_OBJECTS_PATH);
  const poolServices = sortOldestFirst(services.filter(isPoolService));
  const allocation = new Allocation(kube, pool, poolServices, loadBalancers);
  const jobs = [
    ...loadBalancers.map((loadBalancer) => () => allocation.releaseIfUnused(loadBalancer)),
    ...poolServices.map((service) => () => allocation.reconcileService(service)),
  ];
  await runAllSequentially(jobs, (job) => job());
}
