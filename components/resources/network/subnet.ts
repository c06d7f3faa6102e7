import * as openstack from "@pulumi/openstack";
import * as pulumi from "@pulumi/pulumi";
import type { NetworkPlacement } from "../../plan/types.ts";
import { computeAddressLayout } from "../../spec/addresses.ts";
import type { Spec } from "../../spec/schema.ts";

export interface NetworkPlacementArgs {
  readonly spec: Spec;
  /** Identifies every resource as this cluster's. Nothing is created before it resolves. */
  readonly description: pulumi.Output<string>;
  readonly placement: NetworkPlacement;
}

export interface NodeSubnet {
  readonly networkId: pulumi.Output<string>;
  readonly subnetId: pulumi.Output<string>;
  readonly mtu: pulumi.Output<number>;
  /** The router's interface, if the stack creates it. Without it, the subnet has no external connectivity. */
  readonly routerInterface: pulumi.Resource[];
}

/** Creates the network, the subnet and the router, except those that the network placement provides. */
export function createNodeSubnet(
  name: string,
  { spec, description, placement }: NetworkPlacementArgs,
  opts: pulumi.CustomResourceOptions,
): NodeSubnet {
  const commonArgs = { name: spec.name, description };
  const network = placement.network
    ? pulumi.output(placement.network)
    : new openstack.networking.Network(name, commonArgs, opts);
  const { id: networkId, mtu } = network;
  if (placement.subnetId) return { networkId, mtu, subnetId: pulumi.output(placement.subnetId), routerInterface: [] };

  const { gateway, dynamic } = computeAddressLayout(spec.network.nodeCidr);
  const subnet = new openstack.networking.Subnet(
    name,
    {
      ...commonArgs,
      networkId,
      cidr: spec.network.nodeCidr,
      gatewayIp: gateway,
      allocationPools: [{ start: dynamic.start, end: dynamic.end }],
      dnsNameservers: spec.network.dnsServers,
    },
    opts,
  );
  const external = placement.externalNetwork && { externalNetworkId: placement.externalNetwork.id };
  // A refresh reads the flavor that the cloud assigned to the router, and the provider would replace it for that.
  const routerOptions = { ...opts, ignoreChanges: ["flavorId"] };
  const routerId =
    placement.routerId ?? new openstack.networking.Router(name, { ...commonArgs, ...external }, routerOptions).id;
  const routerInterface = new openstack.networking.RouterInterface(name, { routerId, subnetId: subnet.id }, opts);
  return { networkId: subnet.networkId, mtu, subnetId: subnet.id, routerInterface: [routerInterface] };
}
