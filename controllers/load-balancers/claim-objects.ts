/** A claim's manifests. Its pods run outside its namespace, whose users could otherwise use the pods' token. */
import { hash } from "node:crypto";
import { getNamespacedName, getObjectName } from "../../components/clients/kubernetes/client.ts";
import { CLAIM_LABEL, LOAD_BALANCER_NAMESPACE, POOL_CLASS } from "../../components/contracts/traffic.ts";
import type { Manifest } from "../../components/manifests/builders.ts";
import { buildIngressClass, buildProxyWorkload, PROXY_PORTS } from "../../components/manifests/proxy-objects.ts";
import type { Claim, PoolSettings } from "./types.ts";

/** The name of the claim's Service, Deployment and PodDisruptionBudget, and the value of their label. */
export function getClaimObjectName(claim: Claim): string {
  const digest = hash("sha256", getNamespacedName(claim)).slice(0, 12);
  return `claim-${getObjectName(claim).replaceAll(".", "-").slice(0, 24)}-${digest}`;
}

/** The IngressClass name. It is unique per claim because a namespace's name contains no dot. */
export const getClaimClassName = (claim: Claim): string => `${claim.metadata?.namespace}.${getObjectName(claim)}`;

/** While `address` is undefined, returns only the Service, which requests an address. */
export function buildClaimManifests(
  claim: Claim,
  address: string | undefined,
  { pod, nodes }: PoolSettings,
): Manifest[] {
  const { cpu, memory, replicas, sourceRanges } = claim.spec;
  const name = getClaimObjectName(claim);
  const selector = { [CLAIM_LABEL]: name };
  const claimMetadata = { labels: selector, annotations: { [CLAIM_LABEL]: getNamespacedName(claim) } };
  const metadata = { name, namespace: LOAD_BALANCER_NAMESPACE, ...claimMetadata };
  const service = {
    apiVersion: "v1",
    kind: "Service",
    metadata,
    spec: {
      type: "LoadBalancer",
      loadBalancerClass: POOL_CLASS,
      loadBalancerIP: claim.spec.address,
      loadBalancerSourceRanges: sourceRanges,
      externalTrafficPolicy: "Local",
      allocateLoadBalancerNodePorts: false,
      selector,
      ports: PROXY_PORTS,
    },
  };
  if (!address) return [service];

  const flags = {
    namespaces: claim.metadata?.namespace,
    ingressclass: getClaimClassName(claim),
    "ingressendpoint.ip": address,
  };
  const args = Object.entries(flags).map(([flag, value]) => `--providers.kubernetesingress.${flag}=${value}`);
  const containers = pod.containers.map((container) => ({
    ...container,
    args: [...(container.args ?? []), ...args],
    resources: { requests: { cpu: String(cpu), memory: String(memory) }, limits: { memory: String(memory) } },
  }));
  return [
    service,
    buildIngressClass({ name: getClaimClassName(claim), ...claimMetadata }),
    ...buildProxyWorkload({ metadata, selector, pod: { ...pod, containers }, replicas, nodes }),
  ];
}
