/** Settings of the gateway that exposes addons, and of the addons that use it. */
import { createPrivateKey, X509Certificate } from "node:crypto";
import type { z } from "zod";
import { UNKNOWN } from "../../contracts/unknown.ts";
import { getApiAllowedCidrs } from "../api.ts";
import type { CrossCheck } from "../cross-checks.ts";
import { getEcrPublicImage } from "../docker-hub.ts";
import type { ValidationError } from "../errors.ts";
import { isSchedulableByDefault } from "../node-specs.ts";
import type { Spec } from "../schema.ts";
import { IMAGES } from "../upstream.ts";
import * as v from "../values.ts";
import { podSettings } from "./pods.ts";

/** The API's key in the output `addonUrls`. */
export const API_URL_KEY = "kubernetes-api";
const YEAR_SECONDS = 365 * 86_400;

const dnsName = v.text(
  "Use a lowercase DNS name, such as addons.example.org.",
  /^(?=.{1,253}$)([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/,
);

const dedicatedHostname = dnsName
  .optional()
  .describe("A DNS name of its own, which keeps other addons' scripts away from its cookies and storage.");

const headers = v
  .map(
    v.matching(/^[A-Za-z0-9_-]+$/, "Use a header's name, such as X-Team."),
    v.text('Use one line of ASCII, or "" to remove the header.', /^[ -~]*$/),
  )
  .default({});

const PATH_PATTERN = /^\/(?!\/)([\w.~!$&'()*+,;=:@/-]|%[0-9A-F]{2})*$/;
const isRedirectTarget = (value: string): boolean =>
  /^(\/(?!\/)|https?:\/\/)([!#$&-[\]-~]|%[0-9a-fA-F]{2})*$/.test(value) && URL.canParse(value, "https://gateway");

const redirect = v
  .section({
    from: v
      .text("Use a percent-encoded path below the prefix, with no query, such as /old.", PATH_PATTERN)
      .describe("The exact path, below the prefix."),
    to: v
      .text("Use a percent-encoded path below the prefix, such as /new, or a whole URL.", isRedirectTarget)
      .describe("A path below the prefix, or a whole URL. It keeps the request's query unless it has its own."),
    permanent: v.flag.default(false).describe("301 or 308, in place of 302 or 307."),
  })
  .refine(({ from, to }) => from !== to.replace(/[?#].*/, ""), "It would redirect for ever. Use another `to`.");

const route = v.section({
  service: v.dnsLabel(63).describe("The Service's name."),
  namespace: v.dnsLabel(63).default("default").describe("The Service's namespace."),
  port: v.port.default(80).describe("The Service's port."),
  caCertificate: v.certificates.optional().describe("For a Service that speaks HTTPS: who signed its certificate."),
  prefix: v
    .choice("rewrite", "strip", "keep")
    .default("rewrite")
    .describe("`keep` passes the prefix on; `strip` removes it; `rewrite` also puts it back into the replies."),
  authentication: v
    .choice("password", "none")
    .default("password")
    .describe("`none` is for an app that has a login of its own."),
  hostname: dedicatedHostname,
  redirects: v.list(redirect).default([]).describe("Paths that the gateway answers with a redirect."),
  requestHeaders: headers.describe("Headers to set on requests. An empty value removes one."),
  responseHeaders: headers.describe("Headers to set on replies. An empty value removes one."),
});

export type Route = z.output<typeof route> & { readonly name: string };

const gateway = v.addon({
  routes: v.map(v.dnsLabel(63), route).default({}).describe("Services to expose, each under `/addons/<name>/`."),
  api: v.flag.default(false).describe("Serves the Kubernetes API at the root, for bearer tokens."),
  allowedCidrs: v
    .list(v.cidr())
    .refine((cidrs) => cidrs.length > 0, "List at least one CIDR, or remove the key to use api.allowedCidrs.")
    .optional()
    .describe("Who may reach the gateway. By default, `api.allowedCidrs`."),
  hostname: dnsName.optional().describe("A DNS name that you point at the gateway, for its certificate and URLs."),
  username: v
    .text("Use letters, digits and . _ @ -", /^[\w.@-]+$/)
    .default("addons")
    .describe("The user name that goes with the password."),
  password: v
    .text(
      "Use 12 to 72 bytes on one line, or remove it to get a random one.",
      (value) => /^[^\p{Cc}]{12,}$/u.test(value) && Buffer.byteLength(value) <= 72,
    )
    .optional()
    .describe("Set it with `--secret`. By default a random one. Either is the output `addonPassword`."),
  tls: v
    .section({
      certificate: v.certificates.describe("The certificate, then its intermediates, as PEM."),
      privateKey: v.text("Use the certificate's key, as PEM.", /./s).describe("Its key. Set it with `--secret`."),
    })
    .optional()
    .describe("A certificate of your own. By default the cluster's CA issues one."),
  certificateSeconds: v
    .integer(20, 10 * YEAR_SECONDS)
    .default(2 * YEAR_SECONDS)
    .describe("The validity period of the issued certificate. Any `up` in its second half renews it."),
  replicas: v.integer(1, 20).default(2).describe("Gateway pods, spread over nodes."),
  image: v.image.default(getEcrPublicImage(IMAGES.traefik)).describe("Traefik's image."),
  requests: v.requests({ cpu: "50m", memory: "64Mi" }),
  ...podSettings,
});

const dashboard = v.addon({
  hostname: dedicatedHostname,
  image: v.image.default(IMAGES.headlamp).describe("Headlamp's image."),
  requests: v.requests({ cpu: "50m", memory: "128Mi" }),
  ...podSettings,
});

const prometheus = v.addon({
  retentionDays: v.integer(1, 3650).default(15).describe("How long samples are kept, if they fit."),
  sizeGiB: v.integer(1, 65_536).default(8).describe("The room for samples."),
  storageClass: v
    .text("Use the name that `kubectl get storageclass` shows.", /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/)
    .optional()
    .describe("Keeps the samples in a volume of this class. With none, they last as long as the pod."),
  externalStorageClass: v.flag
    .default(false)
    .describe("Declares that you provide `storageClass` and its volumes. Otherwise it must be `cinder` or `local`."),
  image: v.image.default(IMAGES.prometheus).describe("Prometheus's image."),
  requests: v.requests({ cpu: "100m", memory: "400Mi" }),
  ...podSettings,
});

const monitoring = v.addon({
  replicas: v.integer(1, 5).default(1).describe("metrics-server pods, spread over nodes."),
  image: v.image.default(IMAGES.metricsServer).describe("metrics-server's image."),
  requests: v.requests({ cpu: "100m", memory: "200Mi" }),
  ...podSettings,
  prometheus: prometheus.prefault(false).describe("Prometheus, under `/addons/prometheus/`."),
});

export const gatewaySettings = {
  gateway: gateway.prefault(false).describe("Exposes Services under `/addons/`. It runs while anything is exposed."),
  dashboard: dashboard.prefault(false).describe("Headlamp, under `/addons/dashboard/`."),
  monitoring: monitoring.prefault(false).describe("metrics-server, for `kubectl top` and autoscalers."),
};

type Addons = Spec["addons"];

export const getAddonPath = (name: string): string => `/addons/${name}`;
export const hasPrometheus = ({ monitoring }: Addons): boolean => monitoring.enabled && monitoring.prometheus.enabled;
export const isApiExposed = ({ gateway }: Addons): boolean => gateway.enabled && gateway.api;

function listBuiltInRoutes(addons: Addons): Route[] {
  const buildRoute = (name: string, settings: Partial<z.input<typeof route>>): Route => ({
    name,
    ...route.parse({ service: name, namespace: "kube-system", prefix: "keep", ...settings }),
  });
  const { enabled, hostname } = addons.dashboard;
  return [
    ...(enabled ? [buildRoute("dashboard", { authentication: "none", hostname })] : []),
    ...(hasPrometheus(addons) ? [buildRoute("prometheus", {})] : []),
  ];
}

const listUserRoutes = ({ gateway }: Addons): Route[] =>
  Object.entries(gateway.enabled ? gateway.routes : {}).map(([name, settings]) => ({ name, ...settings }));

/** All routes under `/addons/`. */
export const listExposedRoutes = (addons: Addons): Route[] => [...listBuiltInRoutes(addons), ...listUserRoutes(addons)];

/** The CIDRs that may reach the addons' VIP on port 443, or `undefined` while nothing is exposed. */
export const getGatewayAllowedCidrs = ({ addons, api, network }: Spec): readonly string[] | undefined =>
  isApiExposed(addons) || listExposedRoutes(addons).length > 0
    ? (addons.gateway.allowedCidrs ?? getApiAllowedCidrs({ api, network }))
    : undefined;

function* validateRouteNames({ addons }: Partial<Spec>): Iterable<ValidationError> {
  if (!addons) return;
  const reservedNames = [API_URL_KEY, ...listBuiltInRoutes(addons).map(({ name }) => name)];
  for (const { name } of listUserRoutes(addons).filter(({ name }) => reservedNames.includes(name))) {
    yield { key: "addons.gateway.routes", value: name, hint: "An addon has that name. Give the route another." };
  }
  const { hostname } = addons.gateway;
  for (const { name } of listExposedRoutes(addons).filter((route) => hostname && route.hostname === hostname)) {
    const hint = `It is also the hostname of ${name}, which would hide the other routes. Use two names.`;
    yield { key: "addons.gateway.hostname", value: hostname, hint };
  }
}

function* validateTlsCertificate({ addons }: Partial<Spec>): Iterable<ValidationError> {
  if (!addons?.gateway.tls) return;
  const { tls, hostname } = addons.gateway;
  const certificate = new X509Certificate(tls.certificate);
  if (!v.tryPredicate(() => certificate.checkPrivateKey(createPrivateKey(tls.privateKey)))) {
    const hint = "Use the key of the first certificate in tls.certificate, as PEM with no passphrase.";
    yield { key: "addons.gateway.tls.privateKey", value: tls.privateKey, hint };
  }
  for (const name of new Set([hostname, ...listExposedRoutes(addons).map((route) => route.hostname)])) {
    if (!name || certificate.checkHost(name)) continue;
    const value = certificate.subjectAltName ?? certificate.subject;
    yield { key: "addons.gateway.tls.certificate", value, hint: `Use one that is also valid for ${name}.` };
  }
}

function* validateStorageClass({ addons, minionPools }: Partial<Spec>): Iterable<ValidationError> {
  if (!addons?.monitoring.enabled || !minionPools) return;
  const { enabled, storageClass: value, externalStorageClass, sizeGiB } = addons.monitoring.prometheus;
  if (!enabled || !value || value === UNKNOWN || externalStorageClass) return;
  const key = "addons.monitoring.prometheus.storageClass";
  const alternative = "or set externalStorageClass to true if you provide the class and its volumes.";
  if (value === "cinder") {
    if (!addons.cinderCsi.enabled)
      yield { key, value, hint: `Enable addons.cinderCsi, which creates it, ${alternative}` };
  } else if (value === "local") {
    const volumes = Object.values(minionPools)
      .filter((pool) => pool.count > 0 && isSchedulableByDefault(pool))
      .flatMap((pool) =>
        [pool, ...Object.values(pool.nodes)].flatMap(({ localVolumes }) => Object.values(localVolumes)),
      );
    const hint = `Give an untainted pool a local volume of at least ${sizeGiB} GiB, ${alternative}`;
    if (!volumes.some((volume) => volume.sizeGiB >= sizeGiB)) yield { key, value, hint };
  } else {
    yield { key, value, hint: `No addon creates this class. Use cinder or local, ${alternative}` };
  }
}

export const gatewayChecks: readonly CrossCheck[] = [validateRouteNames, validateTlsCertificate, validateStorageClass];
