/** Resolves the existing networks, security groups and floating IPs that the settings attach. */
import { UNKNOWN } from "../contracts/unknown.ts";
import type { AdditionalNetwork, ExistingFloatingIp, ObservedCloud } from "../model/observed-cloud.ts";
import { API_VIP_NAME, getPortName, listVips } from "../model/vips.ts";
import { usesOvn } from "../spec/api.ts";
import { CIDR_KEYS } from "../spec/cross-checks.ts";
import type { ValidationError } from "../spec/errors.ts";
import { getPoolSettingsKey, type NodeSpec } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";
import { cidrsOverlap } from "../util/ip.ts";
import { resolveNameOrId } from "./names.ts";
import type { NetworkPlacement, NodePlan } from "./types.ts";

/** For a network that a preview does not know yet. */
const UNKNOWN_NETWORK: AdditionalNetwork = {
  ...{ id: UNKNOWN, name: UNKNOWN, mtu: 1500 },
  ...{ isInOtherProject: false, portSecurity: true, subnet: undefined },
};

function findNetworkError({ network }: Spec, { subnet }: AdditionalNetwork): string | undefined {
  if (!subnet) return "It has no IPv4 subnet that this project can see. Add one.";
  const key = CIDR_KEYS.find((name) => cidrsOverlap(subnet.cidr, network[name]));
  return key && `Its subnet ${subnet.cidr} overlaps network.${key} (${network[key]}). Use another network.`;
}

export function resolveNodeAttachments(
  spec: Spec,
  nodeSpec: NodeSpec,
  { additionalNetworks = [], securityGroups = [] }: ObservedCloud,
  errors: ValidationError[],
): Pick<NodePlan, "additionalNetworks" | "securityGroupIds"> {
  const section = getPoolSettingsKey(nodeSpec);
  return {
    securityGroupIds: nodeSpec.securityGroups.map(
      (value) =>
        resolveNameOrId("security group", `${section}.securityGroups`, value, securityGroups, errors)?.id ?? UNKNOWN,
    ),
    additionalNetworks: nodeSpec.additionalNetworks.map((value) => {
      const key = `${section}.additionalNetworks`;
      const network = resolveNameOrId("network", key, value, additionalNetworks, errors);
      const hint = network && findNetworkError(spec, network);
      if (hint) errors.push({ key, value, hint });
      return network ?? UNKNOWN_NETWORK;
    }),
  };
}

export const findExistingIp = (cloud: ObservedCloud, address: string): ExistingFloatingIp | undefined =>
  cloud.existingFloatingIps?.find((ip) => ip.address === address);

export function* validateExistingFloatingIps(
  spec: Spec,
  cloud: ObservedCloud,
  { externalNetwork }: NetworkPlacement,
): Iterable<ValidationError> {
  for (const { name, existingFloatingIp: value } of listVips(spec)) {
    if (!value) continue;
    const key = name === API_VIP_NAME ? "api.floatingIp" : "addons.ingress.floatingIp";
    const ip = findExistingIp(cloud, value);
    const port = cloud.ports.find((candidate) => candidate.name === getPortName(spec, name));
    // OVN's load balancer has a port of its own.
    const isInUseHere = name === API_VIP_NAME && usesOvn(spec) ? cloud.apiAddress === value : ip?.portId === port?.id;
    if (!ip) {
      yield {
        key,
        value,
        hint: "The project has no such floating IP. Use one that `openstack floating ip list` shows.",
      };
    } else if (cloud.floatingIps.some(({ id }) => id === ip.id)) {
      yield { key, value, hint: "The stack created that floating IP, and would now release it. Use one of your own." };
    } else if (ip.portId && !isInUseHere) {
      const hint = `It is associated with the port ${ip.portId}. Run \`openstack floating ip unset --port ${value}\` first.`;
      yield { key, value, hint };
    } else if (externalNetwork && ip.networkId !== externalNetwork.id) {
      yield {
        key,
        value,
        hint: `It is not in ${externalNetwork.name}, the cluster's external network. Use one that is.`,
      };
    }
  }
}
