import * as pulumi from "@pulumi/pulumi";
import { RandomPassword } from "@pulumi/random";
import { buildDashboardManifests } from "../../addons/dashboard.ts";
import { buildGatewayManifests, GATEWAY_NAME, GATEWAY_PORT } from "../../addons/gateway/gateway.ts";
import { hashWithBcrypt, hashWithSha1 } from "../../addons/gateway/password.ts";
import { renderRoutingConfig } from "../../addons/gateway/routing.ts";
import { buildMetricsServerManifests, METRICS_HOST } from "../../addons/monitoring/metrics-server.ts";
import { buildPrometheusManifests } from "../../addons/monitoring/prometheus.ts";
import { buildReservedService } from "../../addons/traffic/reserved-service.ts";
import { SYSTEM_NAMESPACE } from "../../contracts/kubernetes.ts";
import { buildSelector } from "../../manifests/builders.ts";
import { ADDONS_VIP_NAME } from "../../model/vips.ts";
import {
  API_URL_KEY,
  getAddonPath,
  getGatewayAllowedCidrs,
  hasPrometheus,
  isApiExposed,
  listExposedRoutes,
} from "../../spec/addons/gateway.ts";
import type { Spec } from "../../spec/schema.ts";
import { ServerCertificate } from "../dynamic/credential.ts";
import type { AddonContext } from "./addon.ts";
import type { AddonDeclaration, AddonDefinition, AddonScope } from "./definition.ts";

/** Autoscalers must not stop because nobody has run `up` for a while. */
const METRICS_CERTIFICATE_SECONDS = 10 * 365 * 86_400;

export function buildAddonUrls({ addons }: Spec, address: string): Record<string, string> {
  const defaultHost = addons.gateway.hostname ?? address;
  return Object.fromEntries([
    ...listExposedRoutes(addons).map(({ name, hostname = defaultHost }) => [
      name,
      `https://${hostname}${getAddonPath(name)}/`,
    ]),
    ...(isApiExposed(addons) ? [[API_URL_KEY, `https://${defaultHost}`]] : []),
  ]);
}

function createGatewayAuth(
  name: string,
  { spec, pki }: AddonContext,
  opts: pulumi.CustomResourceOptions,
): { password: pulumi.Output<string>; hash: pulumi.Output<string> } | undefined {
  if (listExposedRoutes(spec.addons).every(({ authentication }) => authentication === "none")) return undefined;
  const configuredPassword = spec.addons.gateway.password;
  if (configuredPassword)
    return {
      password: pulumi.secret(configuredPassword),
      hash: pki.secrets.apply(({ secret }) => hashWithBcrypt(configuredPassword, secret)),
    };
  const password = pulumi.secret(new RandomPassword(name, { length: 32, special: false }, opts).result);
  return { password, hash: password.apply(hashWithSha1) };
}

function declareGateway(context: AddonScope): AddonDeclaration {
  const { name, opts, spec, keys, network, outputs } = context;
  const sources = getGatewayAllowedCidrs(spec) ?? [];
  const { fixedAddress, address: floatingAddress } = network.getVip(ADDONS_VIP_NAME);
  const { tls, hostname, certificateSeconds } = spec.addons.gateway;
  const names = [hostname, ...listExposedRoutes(spec.addons).map((route) => route.hostname)].flatMap(
    (host) => host ?? [],
  );
  const subject = { hosts: [floatingAddress, fixedAddress, ...new Set(names)], lifetimeSeconds: certificateSeconds };
  const pair = tls
    ? pulumi.secret({ cert: tls.certificate, key: tls.privateKey })
    : new ServerCertificate(`${name}-gateway`, context, subject, opts).pair;
  const auth = createGatewayAuth(`${name}-gateway`, context, opts);
  const credentials = pulumi.output({ pair, clusterCa: keys.caBundle, passwordHash: auth?.hash });

  const manifests = [
    ...buildGatewayManifests(
      spec,
      credentials.apply((known) => renderRoutingConfig(spec, known)),
    ),
    buildReservedService(context, ADDONS_VIP_NAME, {
      name: GATEWAY_NAME,
      namespace: SYSTEM_NAMESPACE,
      selector: buildSelector(GATEWAY_NAME),
      ports: [{ name: "https", port: 443, targetPort: GATEWAY_PORT }],
      sources,
    }),
  ];
  outputs.addonUrls = floatingAddress.apply((address) => buildAddonUrls(spec, address));
  outputs.addonPassword = auth?.password;
  return { manifests };
}

function declareMonitoring({ name, opts, spec, pki, keys }: AddonScope): AddonDeclaration {
  const subject = { hosts: [METRICS_HOST], lifetimeSeconds: METRICS_CERTIFICATE_SECONDS };
  const { pair } = new ServerCertificate(`${name}-metrics-server`, { pki, keys }, subject, opts);
  return { manifests: buildMetricsServerManifests(spec, pair, keys.caBundle) };
}

/** The gateway, and the addons that it can expose. */
export const GATEWAY_ADDONS: readonly AddonDefinition[] = [
  {
    name: "gateway",
    settingsKey: "gateway",
    isEnabled: (spec) => getGatewayAllowedCidrs(spec) !== undefined,
    declare: declareGateway,
  },
  {
    name: "dashboard",
    settingsKey: "dashboard",
    isEnabled: ({ addons }) => addons.dashboard.enabled,
    declare: ({ spec }) => ({ manifests: buildDashboardManifests(spec) }),
  },
  {
    name: "monitoring",
    settingsKey: "monitoring",
    isEnabled: ({ addons }) => addons.monitoring.enabled,
    declare: declareMonitoring,
  },
  {
    name: "prometheus",
    settingsKey: "monitoring.prometheus",
    isEnabled: ({ addons }) => hasPrometheus(addons),
    declare: ({ spec }) => ({ manifests: buildPrometheusManifests(spec) }),
  },
];
