/** The syntax of keepalived and CoreDNS: `true` is a bare word, and a map or a list is a block. */
export interface ConfigBlock {
  readonly [keyword: string]: string | number | true | readonly string[] | ConfigBlock;
}

function renderLines(block: ConfigBlock): string[] {
  return Object.entries(block).flatMap(([keyword, value]) => {
    if (value === true) return [keyword];
    if (typeof value !== "object") return [`${keyword} ${value}`];
    const inner: string[] = Array.isArray(value) ? value : renderLines(value as ConfigBlock);
    return [`${keyword} {`, ...inner.map((line) => `  ${line}`), "}"];
  });
}

export const renderBlockConfig = (block: ConfigBlock): string => `${renderLines(block).join("\n")}\n`;

/**
 * keepalived's `global_defs` for every VIP. Backups of equal priority become master simultaneously, and the router
 * uses the last gratuitous ARP. So the demoted one makes the master send another, as it also does after 1 s.
 */
export const VRRP_GLOBAL_DEFS: ConfigBlock = {
  vrrp_version: 3,
  vrrp_higher_prio_send_advert: "true",
  vrrp_garp_master_delay: 1,
  vrrp_garp_master_refresh: 60,
};
