/** Settings of the addons that route external traffic into the cluster. */
import { isHostPort } from "../../contracts/host-ports.ts";
import type { CrossCheck } from "../cross-checks.ts";
import { getEcrPublicImage } from "../docker-hub.ts";
import type { ValidationError } from "../errors.ts";
import { isSchedulableByDefault } from "../node-specs.ts";
import type { Spec } from "../schema.ts";
import { GATEWAY_API, IMAGES } from "../upstream.ts";
import * as v from "../values.ts";
import { getGatewayAllowedCidrs } from "./gateway.ts";
import { podSettings } from "./pods.ts";

export const ANY_IPV4_CIDR = "0.0.0.0/0";
/** Neutron's default `max_allowed_address_pair`. */
const MAX_ADDRESS_PAIRS = 10;

const gatewayApi = v.addon({
  url: v
    .serverUrl("https")
    .default(GATEWAY_API.url)
    .describe("Gateway API's CRDs, which this machine downloads, through `mirrors.files` if that is set."),
  sha256: v
    .text("Use the 64 hexadecimal digits that sha256sum prints.", /^[0-9a-f]{64}$/)
    .default(GATEWAY_API.sha256)
    .describe("The checksum of that file."),
});

const ingress = v.addon({
  allowedCidrs: v
    .list(v.cidr())
    .refine((cidrs) => cidrs.length > 0, `List at least one CIDR; ${ANY_IPV4_CIDR} is everyone.`)
    .default([ANY_IPV4_CIDR])
    .describe("Who may reach `ingressAddress` on ports 80 and 443."),
  replicas: v.integer(1, 50).default(2).describe("Traefik pods, at most one for each node that can run them."),
  pool: v
    .text("Use a name from minionPools.")
    .optional()
    .describe("The pool that runs Traefik, whatever its taints. By default, any untainted minion."),
  floatingIp: v.address
    .optional()
    .describe("An existing floating IP of the project for `ingressAddress`. `destroy` leaves it."),
  defaultCertificate: v
    .text(
      "Use kube-system/NAME: Traefik mounts the Secret, so that must be in its namespace.",
      /^kube-system\/[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/,
    )
    .optional()
    .describe("A TLS Secret, as `kube-system/NAME`, for hosts that have no certificate of their own."),
  extraPorts: v
    .list(v.port.refine((port) => port !== 80 && port !== 443, "The ingress has that port already. Remove it."))
    .refine((ports) => new Set(ports).size === ports.length, "List each port once.")
    .default([])
    .describe("Further TCP ports of `ingressAddress`, for the listeners of Gateways."),
  redirectToHttps: v.flag.default(false).describe("Whether port 80 only redirects to HTTPS."),
  defaultClass: v.flag.default(true).describe("Whether an Ingress that names no class gets the class `traefik`."),
  gatewayApi: gatewayApi.prefault(true).describe("Gateway API's CRDs, and the GatewayClass `traefik`."),
  arguments: v
    .map(
      v.matching(/^[a-zA-Z][\w.[\]-]*$/, "Use the flag's name with no leading dashes, such as log.level."),
      v.text("Use a single line of text."),
    )
    .default({})
    .describe("Further flags of Traefik. They override the addon's own."),
  image: v.image.default(getEcrPublicImage(IMAGES.traefik)).describe("Traefik's image."),
  requests: v.requests({ cpu: "50m", memory: "64Mi" }),
  ...podSettings,
});

const loadBalancers = v.addon({
  // The limit depends on other settings, so `validatePoolSize` checks it.
  addresses: v
    .integer(1, 1000)
    .default(2)
    .describe("The size of the pool. Each address takes a port and a floating IP."),
  ports: v.list(v.port).default([80, 443]).describe("The TCP ports that are open on the pool. Claims need 80 and 443."),
  udpPorts: v.list(v.port).default([]).describe("The UDP ports that are open on the pool."),
  image: v.image.default(getEcrPublicImage(IMAGES.traefik)).describe("The Traefik image that claims run."),
  requests: v.requests({ cpu: "100m", memory: "100Mi" }).describe("The controller's requests, and also its limits."),
  ...podSettings,
});

export const trafficSettings = {
  ingress: ingress.prefault(true).describe("Traefik behind a floating IP, for Ingress objects and Gateway API routes."),
  loadBalancers: loadBalancers
    .prefault(false)
    .describe("A pool of floating IPs for Services of type LoadBalancer and for LoadBalancerClaims."),
};

/** The nodes that receive external traffic: the minions, unless none of them is schedulable. */
export function getIngressNodes(spec: Spec): { role: "minion" | "control-plane"; count: number } {
  const schedulableCount = Object.values(spec.minionPools)
    .filter(isSchedulableByDefault)
    .reduce((sum, { count }) => sum + count, 0);
  return schedulableCount > 0
    ? { role: "minion", count: schedulableCount }
    : { role: "control-plane", count: spec.controlPlane.count };
}

function* validatePoolSize(partial: Partial<Spec>): Iterable<ValidationError> {
  const { addons, api, network, controlPlane, minionPools } = partial;
  if (!addons?.loadBalancers.enabled || !controlPlane || !minionPools) return;
  const spec = partial as Spec;
  const otherPairs = [
    "the pod range",
    ...(getIngressNodes(spec).role === "control-plane" ? ["the API"] : []),
    ...(addons.ingress.enabled ? ["the ingress"] : []),
    ...(api && network && getGatewayAllowedCidrs(spec) ? ["the exposed addons"] : []),
  ];
  const maxAddresses = MAX_ADDRESS_PAIRS - otherPairs.length;
  if (addons.loadBalancers.addresses <= maxAddresses) return;
  const otherPairsText = new Intl.ListFormat("en").format(otherPairs);
  const hint = `Neutron allows a port ${MAX_ADDRESS_PAIRS} address pairs, less one each for ${otherPairsText}. Use at most ${maxAddresses}.`;
  yield { key: "addons.loadBalancers.addresses", value: addons.loadBalancers.addresses, hint };
}

/** Those of Kubernetes' components and this project's processes, with room for later ones, and NodePorts. */
const RESERVED_PORT_RANGES = [
  [10248, 10299],
  [30000, 32767],
] as const;

/** A security group rule opens a port on every address of a node, which exposes any process that listens on it. */
function* validateOpenPorts({ addons, api }: Partial<Spec>): Iterable<ValidationError> {
  if (!addons) return;
  const { ingress, loadBalancers } = addons;
  const portLists = {
    ...(ingress.enabled && { "ingress.extraPorts": ingress.extraPorts }),
    ...(loadBalancers.enabled && {
      "loadBalancers.ports": loadBalancers.ports,
      "loadBalancers.udpPorts": loadBalancers.udpPorts,
    }),
  };
  const isReserved = (port: number): boolean =>
    port === api?.port ||
    isHostPort(port) ||
    RESERVED_PORT_RANGES.some(([first, last]) => port >= first && port <= last);
  const hint = "The nodes themselves use that port, and it would open them to everyone. Use another.";
  for (const [key, ports] of Object.entries(portLists)) {
    for (const [index, value] of ports.entries())
      if (isReserved(value)) yield { key: `addons.${key}[${index}]`, value, hint };
  }
}

/** With no schedulable minion, ports 80 and 443 of the control plane are open to the addons' clients. */
function* validateApiPort(partial: Partial<Spec>): Iterable<ValidationError> {
  const { addons, api, network, controlPlane, minionPools } = partial;
  if (!addons || !network || !controlPlane || !minionPools || (api?.port !== 80 && api?.port !== 443)) return;
  const spec = partial as Spec;
  if (getIngressNodes(spec).role === "minion" || !(addons.ingress.enabled || getGatewayAllowedCidrs(spec))) return;
  const hint =
    "The ingress or the exposed addons open that port on the control plane. Use another, or add an untainted minion.";
  yield { key: "api.port", value: api.port, hint };
}

function* validateCrdChecksum({ addons }: Partial<Spec>): Iterable<ValidationError> {
  const { url, sha256 } = addons?.ingress.gatewayApi ?? GATEWAY_API;
  const getReleasePath = (address: string): string | undefined => /\/v\d[^/]*\/[^/]+$/.exec(address)?.[0];
  if (sha256 !== GATEWAY_API.sha256 || !getReleasePath(url) || getReleasePath(url) === getReleasePath(GATEWAY_API.url))
    return;
  const hint = "The url names another release than the default's. Set this to that file's checksum.";
  yield { key: "addons.ingress.gatewayApi.sha256", value: undefined, hint };
}

export const trafficChecks: readonly CrossCheck[] = [
  validatePoolSize,
  validateOpenPorts,
  validateApiPort,
  validateCrdChecksum,
];
