import type { Node } from "kubernetes-types/core/v1.js";
import { cidrContains, isAddress, isCidr } from "../../components/util/ip.ts";

/** The gateway for each pod CIDR. */
export type Routes = ReadonlyMap<string, string>;

export function getDesiredRoutes(nodes: readonly Node[], localNodeName: string): Routes {
  return new Map(
    nodes.flatMap(({ metadata, spec, status }) => {
      const address = status?.addresses?.find(({ type }) => type === "InternalIP")?.address ?? "";
      return metadata?.name !== localNodeName && spec?.podCIDR && isAddress(address) ? [[spec.podCIDR, address]] : [];
    }),
  );
}

/** Parses `ip route show`. Routes to this node's own pods have no gateway, and are ignored. */
export function parseCurrentRoutes(table: string, podCidr: string): Routes {
  const rows = [...table.matchAll(/^(\S+) via (\S+)/gm)].map(([, cidr = "", gateway = ""]) => [cidr, gateway] as const);
  return new Map(rows.filter(([cidr]) => isCidr(cidr) && cidrContains(podCidr, cidr.split("/")[0] ?? "")));
}

/** Returns the arguments of each `ip route` command that is needed to turn `current` into `desired`. */
export const diffRoutes = (current: Routes, desired: Routes): string[][] => [
  ...[...current.keys()].filter((cidr) => !desired.has(cidr)).map((cidr) => ["del", cidr]),
  ...[...desired]
    .filter(([cidr, gateway]) => current.get(cidr) !== gateway)
    .map(([cidr, gateway]) => ["replace", cidr, "via", gateway]),
];
