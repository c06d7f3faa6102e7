/** Traefik's dynamic configuration, from plain values. */
import type { Backend } from "../../../controllers/prefix-rewriter/proxy.ts";
import type { KeyPair } from "../../pki/certificates.ts";
import { getAddonPath, isApiExposed, listExposedRoutes, type Route } from "../../spec/addons/gateway.ts";
import type { Spec } from "../../spec/schema.ts";
import { getAddressAt } from "../../util/ip.ts";
import { buildBasicAuthPattern } from "./password.ts";

export interface GatewayCredentials {
  readonly pair: KeyPair;
  readonly clusterCa: string;
  /** Undefined if no route requires the password. */
  readonly passwordHash?: string | undefined;
}

/** A fragment of the configuration. Names join a route's name and a role with `_`, which no route's name has. */
type ConfigFragment = Partial<
  Record<"routers" | "middlewares" | "services" | "serversTransports", Record<string, object>>
>;

const FIRST_REWRITER_PORT = 9100;
const PRIORITY = { api: 10, unprefixed: 20, route: 30 } as const;
const OUTSIDE_ADDONS_RULE = "!Path(`/addons`) && !PathPrefix(`/addons/`)";
const ORIGIN_PATTERN = "^https://[^/]+";
const QUERY_PATTERN = "(\\?.*)?$";

const escapeRegex = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const getServiceHost = ({ service, namespace }: Route): string => `${service}.${namespace}.svc`;

/** The routes that pass through the prefix rewriter, each on its own loopback port. */
export const listRewrittenBackends = ({ addons }: Spec): Backend[] =>
  listExposedRoutes(addons)
    .filter(({ prefix }) => prefix === "rewrite")
    .map((route, index) => ({
      listenPort: FIRST_REWRITER_PORT + index,
      prefix: getAddonPath(route.name),
      host: `${getServiceHost(route)}.cluster.local`,
      port: route.port,
      ...(route.caCertificate && { tls: { ca: route.caCertificate, servername: getServiceHost(route) } }),
    }));

/** A hostname that is assigned to some routes serves no other routes. */
function buildHostRules(spec: Spec, routeHostname?: string): string[] {
  const assignedHostnames = new Set(listExposedRoutes(spec.addons).flatMap(({ hostname }) => hostname ?? []));
  return routeHostname ? [`Host(\`${routeHostname}\`)`] : [...assignedHostnames].map((name) => `!Host(\`${name}\`)`);
}

const buildRouter = (rules: string[], priority: number, middlewares: string[], service = "noop@internal"): object => ({
  entryPoints: ["addons"],
  rule: rules.join(" && "),
  priority,
  ...(middlewares.length > 0 && { middlewares }),
  service,
  tls: {},
});

/** A browser may send the gateway's credentials to a path that needs none. These routers strip the header. */
function buildUnauthenticatedRouters(
  spec: Spec,
  name: string,
  rules: string[],
  priority: number,
  chain: string[],
): ConfigFragment {
  const basicAuthRule = `HeaderRegexp(\`Authorization\`, \`(?i:basic)\\s+${buildBasicAuthPattern(spec.addons.gateway.username)}\`)`;
  return {
    routers: {
      [name]: buildRouter(rules, priority, chain, name),
      [`${name}_login`]: buildRouter([...rules, basicAuthRule], priority + 1, ["_forget", ...chain], name),
    },
    middlewares: { _forget: { headers: { customRequestHeaders: { Authorization: "" } } } },
  };
}

function buildTraefikService(
  name: string,
  url: string,
  tls?: { rootCAs: string[]; serverName?: string },
): ConfigFragment {
  const serversTransport = tls && name;
  return {
    services: { [name]: { loadBalancer: { servers: [{ url }], serversTransport } } },
    ...(tls && { serversTransports: { [name]: tls } }),
  };
}

function buildBackend(spec: Spec, route: Route): ConfigFragment {
  const { name, port, caCertificate } = route;
  const rewriter = listRewrittenBackends(spec).find(({ prefix }) => prefix === getAddonPath(name));
  if (rewriter) return buildTraefikService(name, `http://127.0.0.1:${rewriter.listenPort}`);
  const tls = caCertificate ? { rootCAs: [caCertificate], serverName: getServiceHost(route) } : undefined;
  return buildTraefikService(name, `${tls ? "https" : "http"}://${getServiceHost(route)}.cluster.local:${port}`, tls);
}

const buildRedirect = (regex: string, replacement: string, permanent: boolean): object => ({
  redirectRegex: { regex: ORIGIN_PATTERN + regex, replacement, permanent },
});

/** The middlewares that a request passes through after authentication, in order. */
function buildMiddlewareChain({
  name,
  prefix,
  redirects,
  requestHeaders,
  responseHeaders,
}: Route): Record<string, object> {
  const path = getAddonPath(name);
  // Unprefixed requests are identified by their Referer, which an app's stricter policy would withhold.
  const mergedResponseHeaders = {
    ...(prefix === "rewrite" && { "Referrer-Policy": "same-origin" }),
    ...responseHeaders,
  };
  const redirectEntries = redirects.map(({ from, to, permanent }, index) => {
    const target = (to.startsWith("/") ? path + to : to).split("$").join("$$");
    const query = /[?#]/.test(to) ? "" : "$1";
    return [
      `${name}_redirect${index}`,
      buildRedirect(escapeRegex(path + from) + QUERY_PATTERN, target + query, permanent),
    ];
  });
  const headers = {
    ...(Object.keys(requestHeaders).length > 0 && { customRequestHeaders: requestHeaders }),
    ...(Object.keys(mergedResponseHeaders).length > 0 && { customResponseHeaders: mergedResponseHeaders }),
  };
  return {
    ...Object.fromEntries(redirectEntries),
    ...(prefix !== "keep" && { [`${name}_strip`]: { stripPrefix: { prefixes: [path] } } }),
    ...(Object.keys(headers).length > 0 && { [`${name}_headers`]: { headers } }),
  };
}

function buildRouteFragments(spec: Spec, route: Route): ConfigFragment[] {
  const { name } = route;
  const path = getAddonPath(name);
  const hosts = buildHostRules(spec, route.hostname);
  const rules = [...hosts, `PathPrefix(\`${path}/\`)`];
  const middlewares = buildMiddlewareChain(route);
  const chain = Object.keys(middlewares);
  const buildRedirectRouter = (
    role: string,
    conditions: string[],
    priority: number,
    middleware: object,
  ): ConfigFragment => ({
    routers: { [`${name}_${role}`]: buildRouter([...hosts, ...conditions], priority, [`${name}_${role}`]) },
    middlewares: { [`${name}_${role}`]: middleware },
  });
  // Scripts and style sheets build root-relative URLs that escape rewriting. Redirect them to the page's prefix.
  const unprefixedRules = [OUTSIDE_ADDONS_RULE, `HeaderRegexp(\`Referer\`, \`${ORIGIN_PATTERN}${path}/\`)`];
  return [
    buildBackend(spec, route),
    { middlewares },
    route.authentication === "none"
      ? buildUnauthenticatedRouters(spec, name, rules, PRIORITY.route, chain)
      : { routers: { [name]: buildRouter(rules, PRIORITY.route, ["_password", ...chain], name) } },
    // This redirect requires no password, or the browser would send the password to all of /addons/.
    buildRedirectRouter(
      "slash",
      [`Path(\`${path}\`)`],
      PRIORITY.route,
      buildRedirect(`/[^?]*${QUERY_PATTERN}`, `${path}/$1`, true),
    ),
    route.prefix === "rewrite"
      ? buildRedirectRouter("stray", unprefixedRules, PRIORITY.unprefixed, buildRedirect("(/.*)$", `${path}$1`, false))
      : {},
  ];
}

/** The gateway presents no client certificate or token of its own to the API server. */
const buildApiFragments = (spec: Spec, clusterCa: string): ConfigFragment[] => [
  buildTraefikService("_api", `https://${getAddressAt(spec.network.serviceCidr, 1)}`, { rootCAs: [clusterCa] }),
  buildUnauthenticatedRouters(spec, "_api", [...buildHostRules(spec), OUTSIDE_ADDONS_RULE], PRIORITY.api, []),
];

/** The file for Traefik's file provider. */
export function renderRoutingConfig(spec: Spec, { pair, clusterCa, passwordHash }: GatewayCredentials): string {
  const basicAuth = { users: [`${spec.addons.gateway.username}:${passwordHash}`], realm: "addons", removeHeader: true };
  const fragments: ConfigFragment[] = [
    // Routed from here, so that a pod is Ready only once it has read this file.
    { routers: { _ping: { entryPoints: ["health"], rule: "Path(`/ping`)", service: "ping@internal" } } },
    passwordHash ? { middlewares: { _password: { basicAuth } } } : {},
    ...listExposedRoutes(spec.addons).flatMap((route) => buildRouteFragments(spec, route)),
    ...(isApiExposed(spec.addons) ? buildApiFragments(spec, clusterCa) : []),
  ];
  const http: ConfigFragment = {};
  for (const fragment of fragments) {
    for (const kind of Object.keys(fragment) as (keyof ConfigFragment)[])
      http[kind] = { ...http[kind], ...fragment[kind] };
  }
  const tls = { stores: { default: { defaultCertificate: { certFile: pair.cert, keyFile: pair.key } } } };
  // Traefik runs the file as a Go template. In JSON, two opening braces can meet only inside a string.
  return JSON.stringify({ http, tls }).replace(/\{(?=\{)/g, "\\u007b");
}
