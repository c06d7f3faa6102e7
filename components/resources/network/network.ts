import * as openstack from "@pulumi/openstack";
import * as pulumi from "@pulumi/pulumi";
import type { AdditionalInterface } from "../../cloud-init/node.ts";
import { GENERATION_TAG_PREFIX, OWNER_TAG_PREFIX } from "../../contracts/identifiers.ts";
import { UNKNOWN } from "../../contracts/unknown.ts";
import type { SecurityGroupName } from "../../model/firewall.ts";
import { getAdditionalPortOwner, getPortName, INGRESS_VIP_NAME, listNodeVips, listVips } from "../../model/vips.ts";
import type { NetworkPlan, NodePlan } from "../../plan/types.ts";
import { PLUGIN_OPTIONS } from "../../pulumi/plugin.ts";
import type { NodeSpec } from "../../spec/node-specs.ts";
import { getPrefixLength } from "../../util/ip.ts";
import { ApiLoadBalancer } from "./api-load-balancer.ts";
import { createSecurityGroups, createSecurityRules, getGroupId, type SecurityGroups } from "./security-groups.ts";
import { createNodeSubnet, type NetworkPlacementArgs } from "./subnet.ts";

export interface NetworkArgs extends NetworkPlacementArgs {
  readonly plan: NetworkPlan;
  /** Whether a cluster already serves on this network. */
  readonly isInitialized: boolean;
  /** What the API's rules depend on. */
  readonly access: pulumi.Resource[];
}

export interface PortArgs {
  /** A node spec's id or a VIP's name. */
  readonly owner: string;
  /** If omitted, the service that takes over the port sets the security groups. */
  readonly groups?: readonly SecurityGroupName[];
  readonly existingGroupIds?: readonly string[];
  readonly address?: string | undefined;
  /** By default, those that the network's plan has for the owner. */
  readonly tags?: readonly string[];
  readonly allowedAddresses?: readonly pulumi.Input<string>[];
  readonly floating: boolean;
}

export interface AdditionalPort {
  readonly port: openstack.networking.Port;
  readonly settings: pulumi.Output<AdditionalInterface>;
}

export interface Attachment {
  readonly port: openstack.networking.Port;
  readonly fixedAddress: pulumi.Output<string>;
  readonly floatingAddress: pulumi.Output<string> | undefined;
  /** The address that external clients use. */
  readonly address: pulumi.Output<string>;
}

/** The cluster's subnet, security groups and VIPs. */
export class Network extends pulumi.ComponentResource {
  readonly mtu: pulumi.Output<number>;
  readonly subnetId: pulumi.Output<string>;
  readonly externalNetworkId: pulumi.Output<string | undefined>;
  /** The router interface, which a server needs for external connectivity. */
  readonly routerInterface: pulumi.Resource[];
  readonly rules: readonly pulumi.Resource[];
  readonly loadBalancer: ApiLoadBalancer | undefined;
  readonly #args: NetworkArgs;
  readonly #networkId: pulumi.Output<string>;
  readonly #groups: SecurityGroups;
  readonly #vips = new Map<string, Attachment>();
  readonly #ports = new Map<string, PromiseWithResolvers<openstack.networking.Port>>();

  constructor(name: string, args: NetworkArgs, opts?: pulumi.ComponentResourceOptions) {
    super("openstack-k8s:index:Network", name, {}, opts);
    const { spec, placement } = args;
    const childOptions = { parent: this, ...PLUGIN_OPTIONS };
    const { networkId, subnetId, mtu, routerInterface } = createNodeSubnet(name, args, childOptions);
    [this.#args, this.#networkId, this.subnetId, this.mtu, this.routerInterface] = [
      args,
      networkId,
      subnetId,
      mtu,
      routerInterface,
    ];
    this.externalNetworkId = pulumi.output(placement.externalNetwork?.id);
    this.#groups = createSecurityGroups(name, args, childOptions);

    for (const { name: owner, address, nodeRole, floating } of listVips(spec)) {
      const fullName = `${name}-${owner}`;
      if (nodeRole) {
        this.#vips.set(
          owner,
          this.createPort(fullName, { owner, groups: ["base", nodeRole], address, floating }, this),
        );
        continue;
      }
      // Whichever port the load balancer uses, this one has the bootstrap tags.
      const { port, fixedAddress } = this.createPort(fullName, { owner, address, floating: false }, this);
      this.loadBalancer = new ApiLoadBalancer(name, { ...args, subnetId, portId: port.id }, { parent: this });
      const vipPort = this.loadBalancer.ownPort ?? { id: port.id, address: fixedAddress };
      this.#vips.set(owner, { port, ...this.#declareAddresses(fullName, owner, vipPort, floating, this) });
    }
    const addressOf = (vipName: string): pulumi.Output<string> => this.getVip(vipName).fixedAddress;
    this.rules = createSecurityRules(name, { ...args, groups: this.#groups, addressOf }, childOptions);
    this.registerOutputs();
  }

  /** One of the spec's VIPs, by name. */
  getVip(name: string): Attachment {
    const attachment = this.#vips.get(name);
    if (!attachment) throw new Error(`The network has no VIP named ${name}`);
    return attachment;
  }

  /** The port of `owner`, once `createPort` has declared it. */
  getPort(owner: string): Promise<openstack.networking.Port> {
    return this.#getPortResolvers(owner).promise;
  }

  #getPortResolvers(owner: string): PromiseWithResolvers<openstack.networking.Port> {
    return this.#ports.getOrInsertComputed(owner, () => Promise.withResolvers());
  }

  /** The source addresses that a node may use besides its own address. */
  listAllowedAddresses(nodeSpec: NodeSpec): pulumi.Input<string>[] {
    const { spec, placement } = this.#args;
    const vipAddresses = listNodeVips(spec, nodeSpec).map(({ name }) => this.getVip(name).fixedAddress);
    return placement.isInOtherProject ? [] : [spec.network.podCidr, ...vipAddresses];
  }

  /** Creates a port, and a floating IP for it if `args.floating` is set. */
  createPort(name: string, args: PortArgs, parent: pulumi.Resource): Attachment {
    const { spec, description, plan } = this.#args;
    const { owner, groups, address, tags = plan.portTags.get(owner) ?? [], allowedAddresses = [], floating } = args;
    const port = new openstack.networking.Port(
      name,
      {
        name: getPortName(spec, owner),
        description,
        networkId: this.#networkId,
        fixedIps: [{ subnetId: this.subnetId, ...(address && { ipAddress: address }) }],
        ...(groups && { securityGroupIds: this.#listGroupIds(groups, args.existingGroupIds) }),
        // In the order that a refresh returns them, or the engine would rewrite its whole state for each port.
        allowedAddressPairs: pulumi
          .all([...allowedAddresses])
          .apply((all) => all.toSorted().map((ipAddress) => ({ ipAddress }))),
        ...(tags.length > 0 && { tags: [...tags] }),
      },
      // A new address requires a new port, created while the old one still serves.
      {
        parent,
        ...PLUGIN_OPTIONS,
        replaceOnChanges: [...(address ? ["fixedIps"] : []), ...this.#listReplacementKeys(tags)],
        deleteBeforeReplace: false,
      },
    );
    this.#getPortResolvers(owner).resolve(port);
    const fixedAddress = address ? pulumi.output(address) : port.allFixedIps.apply(([first]) => first ?? "");
    return { port, ...this.#declareAddresses(name, owner, { id: port.id, address: fixedAddress }, floating, parent) };
  }

  /** Creates a node's port in each of its pool's `additionalNetworks`. */
  createAdditionalPorts(name: string, node: NodePlan, parent: pulumi.Resource): AdditionalPort[] {
    const { spec, description, plan } = this.#args;
    return node.additionalNetworks.map(({ id: networkId, subnet, mtu, portSecurity }, index) => {
      const owner = getAdditionalPortOwner(node.nodeSpec, index);
      const tags = plan.portTags.get(owner) ?? [];
      const port = new openstack.networking.Port(
        `${name}-net${index}`,
        {
          name: getPortName(spec, owner),
          description,
          networkId,
          fixedIps: [{ subnetId: subnet?.id ?? UNKNOWN }],
          // The groups of the nodes' role would open the ingress's ports to that network.
          ...(portSecurity && { securityGroupIds: this.#listGroupIds(["base"], node.securityGroupIds) }),
          ...(tags.length > 0 && { tags: [...tags] }),
        },
        // A subnet that is added to the network later must not move the port.
        { parent, ...PLUGIN_OPTIONS, ignoreChanges: ["fixedIps"], replaceOnChanges: this.#listReplacementKeys(tags) },
      );
      const settings = pulumi.all([port.macAddress, port.allFixedIps]).apply(([macAddress, [address]]) => ({
        macAddress,
        address: `${address}/${subnet ? getPrefixLength(subnet.cidr) : 32}`,
        mtu,
        routes: subnet?.routes ?? [],
      }));
      return { port, settings };
    });
  }

  #listGroupIds(groups: readonly SecurityGroupName[], existingIds: readonly string[] = []): pulumi.Input<string>[] {
    return [...groups.map((group) => getGroupId(this.#groups, group)), ...existingIds];
  }

  /** Only this run's own generation replaces a resource, so that an edit of its tags never does. */
  #listReplacementKeys(tags: readonly string[]): string[] {
    return tags.includes(GENERATION_TAG_PREFIX + this.#args.plan.generation) ? ["tags"] : [];
  }

  #declareAddresses(
    name: string,
    owner: string,
    port: { readonly id: pulumi.Output<string>; readonly address: pulumi.Output<string> },
    floating: boolean,
    parent: pulumi.Resource,
  ): Omit<Attachment, "port"> {
    const { spec, description, placement, plan, access } = this.#args;
    const floatingIp = floating && listVips(spec).find((vip) => vip.name === owner)?.existingFloatingIp;
    // `access` takes the ingress's previous floating IP off its port.
    const dependsOn = [...this.routerInterface, ...(owner === INGRESS_VIP_NAME ? access : [])];
    if (floatingIp) {
      const options = { parent, ...PLUGIN_OPTIONS, dependsOn, deleteBeforeReplace: true };
      const association = new openstack.networking.FloatingIpAssociate(name, { floatingIp, portId: port.id }, options);
      return { fixedAddress: port.address, floatingAddress: association.floatingIp, address: association.floatingIp };
    }
    const tags = [...(plan.floatingIpTags.get(owner) ?? []), OWNER_TAG_PREFIX + owner];
    const ip = floating
      ? new openstack.networking.FloatingIp(
          name,
          {
            description,
            pool: placement.externalNetwork?.name ?? UNKNOWN,
            // Overrides the id that the provider finds for `pool`: that of the first network of that name, of any kind.
            valueSpecs: { floating_network_id: placement.externalNetwork?.id ?? UNKNOWN },
            portId: port.id,
            tags,
          },
          // A renamed external network is still the same network.
          {
            parent,
            ...PLUGIN_OPTIONS,
            dependsOn,
            ignoreChanges: ["pool", "valueSpecs"],
            replaceOnChanges: this.#listReplacementKeys(tags),
          },
        )
      : undefined;
    return { fixedAddress: port.address, floatingAddress: ip?.address, address: ip?.address ?? port.address };
  }
}
