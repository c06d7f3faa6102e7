import type { PodSpec, Volume } from "kubernetes-types/core/v1.js";
import type { PolicyRule } from "kubernetes-types/rbac/v1.js";
import * as m from "../../manifests/builders.ts";
import { PROXY_PORTS } from "../../manifests/proxy-objects.ts";
import { getIngressNodes } from "../../spec/addons/traffic.ts";
import type { Spec } from "../../spec/schema.ts";
import { renderYaml } from "../../util/yaml.ts";
import { buildIngressNodeAffinity } from "./placement.ts";

/** In the range that the settings reserve, so that no Gateway's listener can have it. */
const PING_PORT = 10280;
const CONFIG_DIRECTORY = "/etc/traefik/dynamic";

export const INGRESS_RULES: readonly PolicyRule[] = [
  m.buildPolicyRule("", ["services", "secrets", "nodes"], "list", "watch"),
  m.buildPolicyRule("discovery.k8s.io", ["endpointslices"], "list", "watch"),
  m.buildPolicyRule("networking.k8s.io", ["ingresses", "ingressclasses"], "list", "watch"),
  m.buildPolicyRule("networking.k8s.io", ["ingresses/status"], "update"),
];

/** A failed node's pods remain endpoints for most of a minute. An unsent request is retried on another pod. */
const RETRY_CONFIG = renderYaml({ http: { middlewares: { retry: { retry: { attempts: 3 } } } } });

const DEFAULT_CERTIFICATE = { certFile: `${CONFIG_DIRECTORY}/tls.crt`, keyFile: `${CONFIG_DIRECTORY}/tls.key` };
const TLS_CONFIG = renderYaml({ tls: { stores: { default: { defaultCertificate: DEFAULT_CERTIFICATE } } } });

export const buildTraefikConfigMap = (name: string, namespace?: string, hasCertificate = false): m.Manifest =>
  m.buildConfigMap(name, { "retry.yaml": RETRY_CONFIG, ...(hasCertificate && { "tls.yaml": TLS_CONFIG }) }, namespace);

/** Traefik watches the directory, so it loads a certificate that is issued or renewed later. */
function buildFilesVolume(name: string, certificateSecret: string | undefined): Volume {
  if (!certificateSecret) return { name: "files", configMap: { name } };
  const sources = [{ configMap: { name } }, { secret: { name: certificateSecret, optional: true } }];
  return { name: "files", projected: { sources } };
}

const buildEntryPointFlags = (name: string, port: number): [string, string][] =>
  Object.entries({
    address: `:${port}`,
    asDefault: "true",
    "http.middlewares": "retry@file",
    // New connections arrive until the VIP has moved and kube-proxy has synced.
    "transport.lifeCycle.requestAcceptGraceTimeout": "5s",
  }).map(([key, value]) => [`entryPoints.${name}.${key}`, value]);

const DEFAULT_FLAGS: Readonly<Record<string, string>> = {
  ...Object.fromEntries([...buildEntryPointFlags("web", 80), ...buildEntryPointFlags("websecure", 443)]),
  "entryPoints.websecure.http.tls": "true",
  "entryPoints.traefik.address": `:${PING_PORT}`,
  ping: "true",
  "global.checkNewVersion": "false",
  "global.sendAnonymousUsage": "false",
  "serversTransport.forwardingTimeouts.dialTimeout": "2s",
  "providers.providersThrottleDuration": "250ms",
  "providers.file.directory": CONFIG_DIRECTORY,
  // As the Ingress API specifies: /app is not a prefix of /apple.
  "providers.kubernetesIngress.strictPrefixMatching": "true",
  // So that a route with no pods returns 503, and does not fall through to another.
  "providers.kubernetesIngress.allowEmptyServices": "true",
};

/** Later flags override earlier ones. Traefik ignores case in their names, and the kubelet would expand `$(NAME)`. */
export function buildTraefikArguments(...flags: Readonly<Record<string, string>>[]): string[] {
  const entries = [DEFAULT_FLAGS, ...flags].flatMap((flagSet) => Object.entries(flagSet));
  const merged = new Map(entries.map(([name, value]) => [name.toLowerCase(), value.split("$").join("$$")]));
  return [...merged].map(([name, value]) => `--${name}=${value}`);
}

export interface TraefikArgs {
  /** The name of its service account and of the ConfigMap from `buildTraefikConfigMap`. */
  readonly name: string;
  readonly image: string;
  readonly args: string[];
  readonly requests?: Record<string, string>;
  /** The name of the Secret with the default certificate. */
  readonly certificateSecret?: string | undefined;
}

export function buildTraefikPod(spec: Spec, { name, image, args, requests, certificateSecret }: TraefikArgs): PodSpec {
  const container = {
    name: "traefik",
    image,
    args,
    ports: PROXY_PORTS.map(({ port, ...rest }) => ({ ...rest, containerPort: port })),
    resources: { requests },
    securityContext: m.UNPRIVILEGED_CONTEXT,
    ...m.buildProbes({ port: PING_PORT, path: "/ping" }),
    terminationMessagePolicy: "FallbackToLogsOnError",
    volumeMounts: [{ name: "files", mountPath: CONFIG_DIRECTORY, readOnly: true }],
  };
  return {
    serviceAccountName: name,
    // A Gateway's listener must have the port that Traefik listens on.
    securityContext: { sysctls: [{ name: "net.ipv4.ip_unprivileged_port_start", value: "0" }] },
    // Traefik needs 15 s at most, and the deletion of a namespace takes half of this.
    terminationGracePeriodSeconds: 20,
    affinity: buildIngressNodeAffinity(spec),
    ...(getIngressNodes(spec).role === "control-plane" && { tolerations: [m.CONTROL_PLANE_TOLERATION] }),
    containers: [container],
    volumes: [buildFilesVolume(name, certificateSecret)],
  };
}
