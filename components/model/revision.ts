import { createHmac } from "node:crypto";
import { METADATA_KEYS, readMetadataValue } from "../contracts/identifiers.ts";
import { filterLocalVolumes, type NodeSpec } from "../spec/node-specs.ts";
import { DEFAULT_SERVER_GROUP_POLICY } from "../spec/nodes.ts";
import type { Spec } from "../spec/schema.ts";
import { mapValues } from "../util/objects.ts";
import { getKubeletSettings } from "./kubelet.ts";
import type { Server } from "./observed-cloud.ts";
import type { KeyGenerations } from "./rotation.ts";

/** Live servers have these names in their revisions. */
export type RevisionName =
  | "kubernetesVersion"
  | "image"
  | "flavor"
  | "ssh"
  | "proxy"
  | "mirrors"
  | "software"
  | "network"
  | "trustedCas"
  | "logins"
  | "ntpServers"
  | "certificates"
  | "cloudInit"
  | "localVolumes"
  | "disks"
  | "zone"
  | "rootVolume"
  | "serverGroup"
  | "dnsName"
  | "oidc"
  | "audit"
  | "consoleLog"
  | "controlPlane"
  | "apiAddress"
  | "extraSans"
  | "featureGates"
  | "podSecurity"
  | "kubelet"
  | "sysctls"
  | "additionalNetworks"
  | "runtimeHandlers"
  | "rotation";

type BootSettings = Partial<Record<RevisionName, unknown>>;

/** Sorted, and without empty values: a release that adds a setting must change no server's revision. */
function canonicalizeValue(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.length > 0 ? value : undefined;
  const entries = Object.entries(value)
    .map(([key, inner]) => [key, canonicalizeValue(inner)] as const)
    .filter(([, inner]) => inner !== undefined)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function getControlPlaneSettings({ api, consoleLog, podSecurity, controlPlane }: Spec): BootSettings {
  const { apiServer, controllerManager, scheduler, etcd, exposeMetrics } = controlPlane;
  return {
    dnsName: api.dnsName,
    extraSans: api.extraSans.toSorted(),
    oidc: api.oidc,
    audit: api.audit.enabled ? api.audit : undefined,
    consoleLog: consoleLog ? undefined : false,
    podSecurity,
    controlPlane: { apiServer, controllerManager, scheduler, etcd, exposeMetrics: exposeMetrics || undefined },
  };
}

/** In the kubelet's configuration an empty list is a value, which replaces a default. */
const preserveEmptyLists = (settings: object): unknown =>
  mapValues(settings, (value) => (Array.isArray(value) && value.length === 0 ? "[]" : value));

/** The settings that only a new server can apply, under the names that a plan gives as its reasons. */
function getBootSettings(spec: Spec, nodeSpec: NodeSpec): BootSettings {
  const { allowedCidrs: _, ...sshSettings } = spec.ssh;
  return {
    kubernetesVersion: nodeSpec.kubernetesVersion,
    image: nodeSpec.image,
    flavor: nodeSpec.flavor,
    ssh: sshSettings,
    proxy: spec.proxy,
    mirrors: spec.mirrors.registries,
    software: spec.software,
    network: spec.network.blockedCidrs.toSorted(),
    trustedCas: spec.trustedCas,
    logins: spec.registryCredentials,
    ntpServers: spec.ntpServers,
    certificates: nodeSpec.isControlPlane ? spec.certificates.nodeSeconds : undefined,
    cloudInit: nodeSpec.cloudInit,
    localVolumes: Object.values(filterLocalVolumes(nodeSpec, false))
      .map(({ path }) => path)
      .sort(),
    // A larger volume is detected, and its file system resized, at boot.
    disks: Object.fromEntries(
      Object.values(filterLocalVolumes(nodeSpec, true)).map(({ path, sizeGiB }) => [path, sizeGiB]),
    ),
    zone: nodeSpec.zone,
    rootVolume: nodeSpec.rootVolume,
    serverGroup:
      nodeSpec.serverGroup === (nodeSpec.isControlPlane ? DEFAULT_SERVER_GROUP_POLICY : "none")
        ? undefined
        : nodeSpec.serverGroup,
    featureGates: spec.featureGates,
    kubelet: preserveEmptyLists(getKubeletSettings(spec, nodeSpec)),
    sysctls: nodeSpec.sysctls,
    additionalNetworks: nodeSpec.additionalNetworks,
    runtimeHandlers: nodeSpec.runtimeHandlers,
    ...(nodeSpec.isControlPlane && getControlPlaneSettings(spec)),
  };
}

/** `name=hash` for each such setting. The hashes are keyed, because anyone in the project can read them. */
export function hashSettings(settings: object, secret: string): string {
  const hashValue = (value: unknown): string =>
    createHmac("sha256", secret).update(JSON.stringify(value)).digest("base64url").slice(0, 6);
  return Object.entries(canonicalizeValue(settings) as object)
    .map(([name, value]) => `${name}=${hashValue(value)}`)
    .join();
}

/** `apiAddress` is the generation of the API's floating IP, which a control plane's certificate names. */
export const computeNodeRevision = (
  spec: Spec,
  nodeSpec: NodeSpec,
  secret: string,
  apiAddress: readonly string[] = [],
  rotation: Partial<KeyGenerations> = {},
): string =>
  hashSettings(
    { ...getBootSettings(spec, nodeSpec), ...(nodeSpec.isControlPlane && { apiAddress }), rotation },
    secret,
  );

/** Each setting's hash, by name. A setting that is unset or empty has none. */
export const parseRevision = (revision: string): ReadonlyMap<RevisionName, string> =>
  new Map(revision.split(",").flatMap((pair) => (pair ? [pair.split("=") as [RevisionName, string]] : [])));

/** Whether the server was created with a value for that setting. */
export const hasBootSetting = (server: Server, name: RevisionName): boolean =>
  parseRevision(readMetadataValue(server, METADATA_KEYS.revision)).has(name);

export function listChangedSettings(before: string, after: string): RevisionName[] {
  const [oldHashes, newHashes] = [parseRevision(before), parseRevision(after)];
  const names = new Set([...oldHashes.keys(), ...newHashes.keys()]);
  return [...names].filter((name) => oldHashes.get(name) !== newHashes.get(name)).sort();
}

/** The settings that a live cluster cannot change, by key. */
export const getImmutableSettings = ({ name, network, api }: Spec): Record<string, string | number> => ({
  name,
  "api.port": api.port,
  "network.nodeCidr": network.nodeCidr,
  "network.podCidr": network.podCidr,
  "network.serviceCidr": network.serviceCidr,
  "network.cni": network.cni,
});
