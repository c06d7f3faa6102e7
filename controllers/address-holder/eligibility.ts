/** Maps a VIP to its Service, and to the nodes that are eligible to own it. */
import type { Node, Service } from "kubernetes-types/core/v1.js";
import type { EndpointSlice } from "kubernetes-types/discovery/v1.js";
import { getObjectName, isConditionTrue } from "../../components/clients/kubernetes/client.ts";
import {
  hasIngressAddress,
  RESERVED_CLASS,
  sortOldestFirst,
  type VipAddress,
} from "../../components/contracts/traffic.ts";

/** Users can write neither a reserved class nor a Service's status. */
export function findVipService(address: VipAddress, services: readonly Service[]): Service | undefined {
  const reserved = services.filter(({ spec }) => spec?.loadBalancerClass === RESERVED_CLASS + address.name);
  return sortOldestFirst(reserved)[0] ?? services.find((service) => hasIngressAddress(service, address));
}

const pickFirstNonEmpty = (...candidateLists: Node[][]): string[] =>
  candidateLists.find((nodes) => nodes.length > 0)?.map(getObjectName) ?? [];

/**
 * The candidates of the VRRP election. A failed node need not be excluded: it stops advertising long before
 * Kubernetes marks it NotReady.
 */
export function listEligibleNodes(
  service: Service,
  slices: readonly EndpointSlice[],
  nodes: readonly Node[],
): string[] {
  if (service.spec?.externalTrafficPolicy !== "Local") {
    const ready = nodes.filter(({ status }) => isConditionTrue(status?.conditions));
    return pickFirstNonEmpty(
      ready.filter(({ spec }) => !spec?.unschedulable),
      ready,
      [...nodes],
    );
  }
  const endpoints = slices
    .filter(({ metadata }) => metadata?.namespace === service.metadata?.namespace)
    .filter(({ metadata }) => metadata?.labels?.["kubernetes.io/service-name"] === getObjectName(service))
    .flatMap((slice) => slice.endpoints ?? []);
  const listNodesWithEndpoint = (condition: "ready" | "serving"): Node[] => {
    const names = new Set(endpoints.filter((it) => it.conditions?.[condition] ?? true).map((it) => it.nodeName));
    return nodes.filter((node) => names.has(getObjectName(node)));
  };
  // Like kube-proxy, fall back to terminating pods that still serve. With none, all nodes are candidates and refuse
  // connections: the election is then complete when the first pod is ready, and failover takes milliseconds.
  return pickFirstNonEmpty(listNodesWithEndpoint("ready"), listNodesWithEndpoint("serving"), [...nodes]);
}
