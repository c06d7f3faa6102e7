import type { ServicePort } from "kubernetes-types/core/v1.js";
import { SYSTEM_NAMESPACE } from "../../contracts/kubernetes.ts";
import { RESERVED_CLASS } from "../../contracts/traffic.ts";
import type { Manifest } from "../../manifests/builders.ts";
import { listReservedVips } from "../../model/vips.ts";
import type { AddonContext } from "../../resources/addons/addon.ts";

export interface ReservedServiceArgs {
  readonly name: string;
  readonly namespace?: string;
  /** The pods must run on `getIngressNodes(spec)`. */
  readonly selector: Readonly<Record<string, string>>;
  readonly ports: readonly ServicePort[];
  /** The source CIDRs that may connect. */
  readonly sources: readonly string[];
}

/** The Service behind one of `listReservedVips(spec)`. Its pods see their clients' addresses. */
export function buildReservedService(
  { spec }: Pick<AddonContext, "spec">,
  address: string,
  { name, namespace = SYSTEM_NAMESPACE, selector, ports, sources }: ReservedServiceArgs,
): Manifest {
  if (!listReservedVips(spec).some((reserved) => reserved.name === address)) {
    throw new Error(`These settings reserve no address named ${address}`);
  }
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name, namespace },
    spec: {
      type: "LoadBalancer",
      loadBalancerClass: RESERVED_CLASS + address,
      loadBalancerSourceRanges: sources,
      externalTrafficPolicy: "Local",
      allocateLoadBalancerNodePorts: false,
      selector,
      ports,
    },
  };
}
