/** Upstream's cloud.conf. */
import type { AuthOptions } from "../../clients/openstack/keystone.ts";
import type { Spec } from "../../spec/schema.ts";

export const CLOUD_CONFIG_DIRECTORY = "/etc/cloud";
export const CLOUD_CONFIG_FLAG = `--cloud-config=${CLOUD_CONFIG_DIRECTORY}/cloud.conf`;

export type GcfgSections = Readonly<Record<string, Readonly<Record<string, string | number | boolean | undefined>>>>;

/** Inside gcfg's double quotes, only these two characters are special. */
const quoteValue = (value: unknown): string => `"${String(value).replace(/["\\]/g, "\\$&")}"`;

/** The values are single lines. */
export const renderGcfg = (sections: GcfgSections): string =>
  Object.entries(sections)
    .flatMap(([section, keys]) => [
      `[${section}]\n`,
      ...Object.entries(keys).flatMap(([key, value]) => (value === undefined ? [] : `${key} = ${quoteValue(value)}\n`)),
    ])
    .join("");

/** The configuration files of a pod that authenticates to OpenStack. */
export function renderCloudConfigFiles(
  { authUrl, region, tls, auth, ...endpointOptions }: AuthOptions,
  sections: GcfgSections,
): Record<string, string> {
  const Global = {
    "auth-url": authUrl,
    "application-credential-id": auth.applicationCredentialId,
    "application-credential-secret": auth.applicationCredentialSecret,
    region: region || undefined,
    "os-endpoint-type": endpointOptions.interface,
    "ca-file": tls.ca ? `${CLOUD_CONFIG_DIRECTORY}/ca.crt` : undefined,
    "tls-insecure": tls.rejectUnauthorized ? undefined : true,
  };
  return { "cloud.conf": renderGcfg({ Global, ...sections }), ...(tls.ca && { "ca.crt": tls.ca }) };
}

export interface LoadBalancerNetwork {
  readonly subnetId: string;
  readonly externalNetworkId: string | undefined;
}

export function buildLoadBalancerSections(
  { addons }: Spec,
  { subnetId, externalNetworkId }: LoadBalancerNetwork,
): GcfgSections {
  const { provider, options } = addons.cloudController;
  const overrides = Object.entries(options).filter(([, value]) => value !== undefined);
  return {
    LoadBalancer: {
      "lb-provider": provider,
      "lb-method": provider === "ovn" ? "SOURCE_IP_PORT" : "ROUND_ROBIN",
      "subnet-id": subnetId,
      "floating-network-id": externalNetworkId,
      // Otherwise the controller would auto-detect an external network.
      "internal-lb": !externalNetworkId,
      // Without a monitor, a load balancer keeps sending to a failed node, and to nodes with no pod of a Local Service.
      "create-monitor": true,
      ...Object.fromEntries(overrides),
    },
  };
}

export function buildVolumeSections({ addons }: Spec): GcfgSections {
  const { matchZones, maxVolumesPerNode, rescanOnResize } = addons.cinderCsi;
  return {
    BlockStorage: {
      // Otherwise a volume requires a node whose zone has the same name as its own. 1.33 does so even with no topology.
      "ignore-volume-az": !matchZones,
      "node-volume-attach-limit": maxVolumesPerNode,
      "rescan-on-resize": rescanOnResize,
    },
    // On q35 the config drive is a SATA device, for which some cloud kernels have no driver.
    Metadata: { "search-order": "configDrive,metadataService" },
  };
}
