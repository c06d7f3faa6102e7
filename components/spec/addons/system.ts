/** Settings of the addons that every cluster needs. */
import { isAddress } from "../../util/ip.ts";
import { IMAGES } from "../upstream.ts";
import * as v from "../values.ts";
import { podSettings } from "./pods.ts";

/** CoreDNS's `forward` takes no more. */
const MAX_RESOLVERS = 15;

function isResolver(value: string): boolean {
  const [, address = "", port = "53"] = /^([\d.]+)(?::([1-9]\d*))?$/.exec(value) ?? [];
  return isAddress(address) && !address.startsWith("127.") && Number(port) <= 65_535;
}

const resolvers = v
  .list(v.text("Use an IPv4 address other than loopback, with an optional port, such as 10.10.0.2:5353.", isResolver))
  .refine(({ length }) => length > 0 && length <= MAX_RESOLVERS, `List 1 to ${MAX_RESOLVERS} resolvers.`);

export const dns = v.addon({
  replicas: v.integer(1, 50).default(2).describe("CoreDNS pods, spread over nodes."),
  upstreams: resolvers.optional().describe("The resolvers for names outside the cluster. By default, the nodes'."),
  stubDomains: v
    .map(
      v
        .matching(/^[a-z0-9_-]+(\.[a-z0-9_-]+)*$/, "Use a lowercase domain with no trailing dot, such as corp.example.")
        .refine((domain) => !/(^|\.)cluster\.local$/.test(domain), "That is the cluster's own domain. Remove it."),
      resolvers,
    )
    .default({})
    .describe("The resolvers for a domain and its subdomains, by domain."),
  image: v.image.default(IMAGES.coredns).describe("CoreDNS's image."),
  requests: v.requests({ cpu: "100m", memory: "70Mi" }),
  ...podSettings,
});

export const kubeProxy = v.addon({
  mode: v.choice("iptables", "nftables").default("iptables").describe("`nftables` needs Linux 5.13 or later."),
  image: v.image.optional().describe("kube-proxy's image. By default, upstream's for `kubernetesVersion`."),
  requests: v.requests({ cpu: "50m", memory: "50Mi" }),
  ...podSettings,
});

export const networkPolicy = v.addon({
  image: v.image.default(IMAGES.networkPolicies).describe("kube-network-policies' image."),
  requests: v.requests({ cpu: "50m", memory: "50Mi" }),
  ...podSettings,
});
