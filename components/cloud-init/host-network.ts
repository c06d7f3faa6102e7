/** A node's kernel parameters, and its interfaces in additional networks. */
import { ANY_IPV4_CIDR } from "../spec/addons/traffic.ts";
import { buildFile, joinLines, type NodeFile, renderUnitSections } from "./files.ts";
import type { AdditionalInterface, NodeValues } from "./node.ts";

/**
 * Static, and by its name ahead of cloud-init's file for the interface: DHCP would add a second default route, and
 * other resolvers.
 */
function buildInterfaceFile({ macAddress, address, mtu, routes }: AdditionalInterface, index: number): NodeFile {
  const sections = [
    { Match: { MACAddress: macAddress }, Link: { MTUBytes: mtu }, Network: { Address: address, IPv6AcceptRA: "no" } },
    ...routes
      .filter(({ destination }) => destination !== ANY_IPV4_CIDR)
      .map(({ destination, nexthop }) => ({ Route: { Destination: destination, Gateway: nexthop } })),
  ] as const;
  return buildFile(`/etc/systemd/network/05-additional-${index}.network`, sections.map(renderUnitSections).join(""));
}

export function buildHostNetworkFiles({ nodeSpec, interfaces = [] }: NodeValues): NodeFile[] {
  const sysctls = Object.entries(nodeSpec.sysctls).map(([name, value]) => `${name} = ${value}`);
  return [
    ...(sysctls.length > 0 ? [buildFile("/etc/sysctl.d/99-zz-pool.conf", joinLines(sysctls))] : []),
    ...interfaces.map(buildInterfaceFile),
  ];
}
