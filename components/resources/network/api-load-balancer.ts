import * as openstack from "@pulumi/openstack";
import * as pulumi from "@pulumi/pulumi";
import { HOST_PORTS } from "../../contracts/host-ports.ts";
import { API_VIP_NAME, getPortName } from "../../model/vips.ts";
import type { NodePlan } from "../../plan/types.ts";
import { INIT_ERROR, PLUGIN_OPTIONS } from "../../pulumi/plugin.ts";
import { getApiAllowedCidrs, usesOvn } from "../../spec/api.ts";
import type { Attachment } from "./network.ts";
import type { NetworkPlacementArgs } from "./subnet.ts";

/** A watch or an idle `kubectl exec` sends no data for longer than Amphora's 50 s timeout. */
const IDLE_TIMEOUT_MS = 3_600_000;

export interface ApiLoadBalancerArgs extends NetworkPlacementArgs {
  /** The API's own port. It determines the address early, so servers boot in parallel with the amphorae. */
  readonly portId: pulumi.Output<string>;
  readonly subnetId: pulumi.Output<string>;
  readonly isInitialized: boolean;
}

/** The Octavia load balancer for the API servers and for the first control plane's bootstrap listener. */
export class ApiLoadBalancer extends pulumi.ComponentResource {
  /** OVN's driver, before its release 11, accepts only a port that it creates. It is ready immediately. */
  readonly ownPort: { readonly id: pulumi.Output<string>; readonly address: pulumi.Output<string> } | undefined;
  readonly #args: ApiLoadBalancerArgs;
  readonly #apiPool: openstack.loadbalancer.Pool;
  readonly #bootstrapPool: openstack.loadbalancer.Pool;
  readonly #monitor: pulumi.Resource;

  constructor(name: string, args: ApiLoadBalancerArgs, opts: pulumi.ComponentResourceOptions) {
    super("openstack-k8s:index:ApiBalancer", name, {}, opts);
    const { spec, description, portId, subnetId, isInitialized } = args;
    const { provider, flavorId } = spec.api.octavia;
    const ovn = usesOvn(spec);
    // Each of these holds a VIP port, a protocol port or a pool that its replacement needs.
    const childOptions = { parent: this, ...PLUGIN_OPTIONS, replaceOnChanges: [INIT_ERROR], deleteBeforeReplace: true };
    // Only listeners are ever updated, and a failed update must not cause an outage of a live API.
    const listenerOptions = { ...childOptions, ...(isInitialized && { replaceOnChanges: [] }) };
    const loadBalancer = new openstack.loadbalancer.LoadBalancer(
      name,
      {
        name: getPortName(spec, API_VIP_NAME),
        description,
        ...(ovn ? { vipSubnetId: subnetId } : { vipPortId: portId }),
        loadbalancerProvider: provider,
        flavorId,
      },
      childOptions,
    );
    this.ownPort = ovn ? { id: loadBalancer.vipPortId, address: loadBalancer.vipAddress } : undefined;
    // OVN has no filter of its own, but keeps the client's address for the nodes' security group.
    const proxySettings = {
      allowedCidrs: [...new Set([...getApiAllowedCidrs(spec), spec.network.nodeCidr])].sort(),
      timeoutClientData: IDLE_TIMEOUT_MS,
      timeoutMemberData: IDLE_TIMEOUT_MS,
    };
    const createPool = (role: string, protocolPort: number): openstack.loadbalancer.Pool => {
      const common = { description, protocol: "TCP" };
      const listener = new openstack.loadbalancer.Listener(
        `${name}-${role}`,
        {
          ...common,
          name: getPortName(spec, role),
          loadbalancerId: loadBalancer.id,
          protocolPort,
          ...(!ovn && proxySettings),
        },
        listenerOptions,
      );
      const lbMethod = ovn ? "SOURCE_IP_PORT" : "LEAST_CONNECTIONS";
      return new openstack.loadbalancer.Pool(
        `${name}-${role}`,
        { ...common, name: getPortName(spec, role), listenerId: listener.id, lbMethod },
        childOptions,
      );
    };
    [this.#args, this.#apiPool, this.#bootstrapPool] = [
      args,
      createPool(API_VIP_NAME, spec.api.port),
      createPool("founding", HOST_PORTS.bootstrap),
    ];
    const check = ovn ? { type: "TCP" } : { type: "HTTPS", urlPath: "/readyz" };
    this.#monitor = new openstack.loadbalancer.Monitor(
      name,
      {
        name: getPortName(spec, API_VIP_NAME),
        poolId: this.#apiPool.id,
        ...check,
        delay: 3,
        timeout: 2,
        maxRetries: 1,
        maxRetriesDown: 2,
      },
      childOptions,
    );
    this.registerOutputs();
  }

  /** Adds a control plane as a pool member. It receives no traffic until it passes the health monitor. */
  addMembers(name: string, node: NodePlan, attachment: Attachment, parent: pulumi.Resource): pulumi.Resource[] {
    const { spec, subnetId } = this.#args;
    const [{ nodeSpec }, { port, fixedAddress: address }] = [node, attachment];
    const options: pulumi.CustomResourceOptions = {
      parent,
      ...PLUGIN_OPTIONS,
      // OVN's driver maps a member's address to its port only when it creates the member.
      dependsOn: [this.#monitor, port],
      ...(usesOvn(spec) && { replacementTrigger: port.id }),
      replaceOnChanges: [INIT_ERROR],
      // Addresses are unique in a pool. In a surge the address changes, and the old member still serves.
      deleteBeforeReplace: node.predecessors.length === 0 || !node.portId,
    };
    const createMember = (role: string, { id }: openstack.loadbalancer.Pool, protocolPort: number): pulumi.Resource =>
      new openstack.loadbalancer.Member(
        `${name}-${role}`,
        { name: getPortName(spec, nodeSpec.id), poolId: id, subnetId, address, protocolPort },
        options,
      );
    return [
      createMember(API_VIP_NAME, this.#apiPool, spec.api.port),
      ...(nodeSpec.index === 0 ? [createMember("founding", this.#bootstrapPool, HOST_PORTS.bootstrap)] : []),
    ];
  }
}
