import { parse } from "yaml";
import { isHostPort } from "../contracts/host-ports.ts";
import { isAddress } from "../util/ip.ts";
import { isMap } from "../util/objects.ts";
import type { Spec } from "./schema.ts";
import * as v from "./values.ts";

const octavia = v.section({
  provider: v.octaviaProvider.describe("Octavia's driver: amphora or ovn. Immutable."),
  flavorId: v
    .text("Use an id that `openstack loadbalancer flavor list` shows.")
    .optional()
    .describe("Octavia's flavor. Immutable."),
});

const claim = v.text("Use the name of a claim of the ID token.", /^\S+$/);
const prefix = v
  .text("Use a prefix that does not start with system:, such as oidc:.", /^(?!system:)[^\s$]+$/)
  .default("oidc:");

const oidc = v.section({
  // The API server compares it with each token's, so a trailing slash must stay.
  issuerUrl: v
    .text("Use the issuer's https URL, exactly as its tokens have it.", (url) => /^https:\/\/[^\s#?@$]+$/.test(url))
    .describe("The issuer. Control planes reach it directly; put its CA into `trustedCas` if that is private."),
  clientId: v.text("Use the client's id at the issuer.", /^[^\s$]+$/).describe("The audience that tokens must have."),
  usernameClaim: claim.default("sub").describe("The claim that names the user."),
  usernamePrefix: prefix.describe("Put before each user's name."),
  groupsClaim: claim.default("groups").describe("The claim that lists the user's groups."),
  groupsPrefix: prefix.describe("Put before each group's name."),
});

const AUDIT_LEVELS = ["None", "Metadata", "Request", "RequestResponse"];

const isAuditPolicy = (text: string): boolean =>
  v.tryPredicate(() => {
    const { apiVersion, kind, rules } = parse(text);
    const isValidRule = (rule: unknown): boolean => isMap(rule) && AUDIT_LEVELS.includes(String(rule.level));
    return apiVersion === "audit.k8s.io/v1" && kind === "Policy" && rules.length > 0 && rules.every(isValidRule);
  });

const audit = v.section({
  enabled: v.flag.default(false).describe("Whether each control plane writes /var/log/kubernetes/audit.log."),
  policy: v
    .text(`Use the YAML of an audit.k8s.io/v1 Policy whose rules each have a level.`, isAuditPolicy)
    .optional()
    .describe("An audit Policy, as YAML. By default, who did what, with no bodies and no routine reads."),
  sizeMiB: v.integer(10, 100_000).default(1000).describe("The most disk that the log and its older files take."),
});

const SAN_PATTERN = /^(\*\.)?[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;

export const api = v.section({
  allowedCidrs: v
    .list(v.cidr())
    .default([])
    .describe("Who may reach the API, the machine that runs `pulumi up` included. Required while it is public."),
  public: v.flag.default(true).describe("Whether the API has a floating IP. Immutable."),
  mode: v
    .choice("vip", "octavia")
    .default("vip")
    .describe("What serves the API's address: keepalived, or a load balancer. Immutable."),
  octavia: octavia.prefault({}),
  port: v.port
    .refine((value) => !isHostPort(value), "A node already listens there. Use another port, such as 6443.")
    .refine((value) => value < 30000 || value > 32767, "30000 to 32767 are for NodePort Services. Use another port.")
    .default(6443)
    .describe("The API's port. Immutable."),
  dnsName: v.hostname
    .transform((name) => name.toLowerCase().replace(/\.$/, ""))
    .optional()
    .describe("The API's name in its certificate and in the kubeconfig. Point it at the `apiAddress` output."),
  extraSans: v
    .list(v.text("Use a host name, *.DOMAIN or an IPv4 address.", (name) => isAddress(name) || SAN_PATTERN.test(name)))
    .default([])
    .describe("Further names and addresses for the API's certificate."),
  floatingIp: v.address
    .optional()
    .describe("An existing floating IP of the project for the API. `destroy` leaves it. Immutable."),
  oidc: oidc.optional(),
  audit: audit.prefault({}),
});

export const hasApiLoadBalancer = ({ api }: Pick<Spec, "api">): boolean => api.mode === "octavia";
export const usesOvn = (spec: Pick<Spec, "api">): boolean =>
  hasApiLoadBalancer(spec) && spec.api.octavia.provider === "ovn";
export const hasPublicApi = ({ api, network }: Pick<Spec, "api" | "network">): boolean =>
  api.public && network.floatingIps;

/** A private API with no `allowedCidrs` is open to `network.nodeCidr`. */
export const getApiAllowedCidrs = ({ api, network }: Pick<Spec, "api" | "network">): readonly string[] =>
  api.allowedCidrs.length > 0 ? api.allowedCidrs : [network.nodeCidr];
