/** IPv4 arithmetic. */
import ipaddr from "ipaddr.js";

export const isAddress = (text: string): boolean => ipaddr.IPv4.isValidFourPartDecimal(text);
export const isCidr = (text: string): boolean => ipaddr.IPv4.isValidCIDRFourPartDecimal(text);
export const getPrefixLength = (cidr: string): number => ipaddr.IPv4.parseCIDR(cidr)[1];
export const getCidrSize = (cidr: string): number => 2 ** (32 - getPrefixLength(cidr));

/** The address at `offset` from the network address of `cidr`. */
export function getAddressAt(cidr: string, offset: number): string {
  const bytes = Buffer.from(ipaddr.IPv4.networkAddressFromCIDR(cidr).toByteArray());
  bytes.writeUInt32BE(bytes.readUInt32BE() + offset);
  return bytes.join(".");
}

export const cidrContains = (cidr: string, address: string): boolean =>
  isAddress(address) && ipaddr.IPv4.parse(address).match(ipaddr.IPv4.parseCIDR(cidr));

export const cidrsOverlap = (a: string, b: string): boolean =>
  cidrContains(a, getAddressAt(b, 0)) || cidrContains(b, getAddressAt(a, 0));
