import type { VrrpAddress } from "../../components/contracts/traffic.ts";
import { renderBlockConfig, VRRP_GLOBAL_DEFS } from "../../components/util/block-syntax.ts";

export interface VrrpLink {
  readonly device: string;
  readonly ownAddress: string;
  readonly peers: readonly string[];
}

/** All nodes have equal priority, so a recovered node does not preempt. A high priority shortens failover. */
export function renderVipConfig(
  { name, fixed, routerId }: VrrpAddress,
  { device, ownAddress, peers }: VrrpLink,
): string {
  return renderBlockConfig({
    global_defs: { ...VRRP_GLOBAL_DEFS, max_auto_priority: -1 },
    [`vrrp_instance ${name}`]: {
      interface: device,
      virtual_router_id: routerId,
      priority: 250,
      advert_int: 1,
      unicast_src_ip: ownAddress,
      // A reload keeps the VIP only if the old and new lists share a peer, so the VIP itself is always listed.
      unicast_peer: [fixed, ...peers.toSorted()],
      virtual_ipaddress: [`${fixed}/32`],
    },
  });
}
