/** Picks from Keystone's catalog the endpoints that the OpenStack provider would. */
import type { CloudAccess, CoreService, EndpointInterface, Service } from "./client.ts";

/** An error in the credentials or the connection settings. The message says what to change. */
export class AccessError extends Error {}

export interface CatalogEntry {
  readonly type: string;
  readonly endpoints: readonly {
    readonly url: string;
    readonly interface: string;
    readonly region?: string | null;
    readonly regionId?: string | null;
  }[];
}

export interface EndpointOptions {
  readonly region?: string | undefined;
  /** `public` (the default), `internal` or `admin`, with or without `URL` after it. */
  readonly interface?: string | undefined;
  /** By a service's first type: a URL with its version, or another type to look for. */
  readonly overrides?: Readonly<Record<string, string>> | undefined;
}

const SERVICES = {
  compute: { name: "Nova", types: ["compute"], version: "" },
  network: { name: "Neutron", types: ["network"], version: "/v2.0" },
  image: { name: "Glance", types: ["image"], version: "/v2" },
  volume: { name: "Cinder", types: ["volumev3", "block-storage", "block-store"], version: "" },
  loadBalancer: { name: "Octavia", types: ["load-balancer"], version: "/v2" },
} as const satisfies Record<Service, object>;

const REGION_HINT = "Name the region in clouds.yaml, OS_REGION_NAME or openstack:region.";

const trimTrailingSlashes = (url: string): string => url.replace(/\/+$/, "");

export const toIdentityV3Url = (url: string): string => `${trimTrailingSlashes(url).replace(/\/v[\d.]+$/, "")}/v3`;

export function describeMissingEndpoint(service: Service, options: Pick<CloudAccess, "region" | "interface">): string {
  const { name, types } = SERVICES[service];
  const regionSuffix = options.region ? ` in region "${options.region}"` : "";
  return `The cloud's catalog has no ${options.interface} endpoint of ${name} (${types[0]})${regionSuffix}.`;
}

/** `identity` is absent if the catalog has no Keystone in that region and on that interface. */
export function resolveEndpoints(
  catalog: readonly CatalogEntry[],
  { region = "", interface: configuredInterface, overrides = {} }: EndpointOptions,
): Pick<CloudAccess, "region" | "interface" | "endpoints"> & { readonly identity: string | undefined } {
  const endpointInterface = (configuredInterface || "public").replace(/URL$/, "") as EndpointInterface;
  const listEndpoints = (types: readonly string[]): CatalogEntry["endpoints"] =>
    types
      .flatMap((type) => catalog.filter((entry) => entry.type === type))
      .flatMap(({ endpoints }) => endpoints.filter((endpoint) => endpoint.interface === endpointInterface));
  const listRegions = (service: Service): string[] => [
    ...new Set(
      listEndpoints(SERVICES[service].types).flatMap((endpoint) => endpoint.regionId || endpoint.region || []),
    ),
  ];

  function resolveUrl(types: readonly string[], version: string): string | undefined {
    const override = overrides[types[0] ?? ""];
    if (override?.includes("://")) return trimTrailingSlashes(override);
    const match = listEndpoints(override ? [override] : types).find(
      (endpoint) => !region || [endpoint.region, endpoint.regionId].includes(region),
    );
    return (
      match &&
      (version ? trimTrailingSlashes(match.url).replace(/\/v2(\.0)?$/, "") + version : trimTrailingSlashes(match.url))
    );
  }
  const findServiceUrl = (service: Service): string | undefined =>
    resolveUrl(SERVICES[service].types, SERVICES[service].version);

  function requireServiceUrl(service: CoreService): string {
    const [url, regions] = [findServiceUrl(service), listRegions(service)];
    const regionHint = `${SERVICES[service].name} is in ${regions.join(", ")}. ${REGION_HINT}`;
    // The provider would take the first, and the catalog's order may change from one run to the next.
    if (!region && regions.length > 1) throw new AccessError(`The cloud has several regions: ${regionHint}`);
    if (url) return url;
    const hint = regions.length > 0 ? regionHint : "Check OS_ENDPOINT_TYPE or openstack:endpointType.";
    throw new AccessError(`${describeMissingEndpoint(service, { region, interface: endpointInterface })} ${hint}`);
  }

  const core = {
    compute: requireServiceUrl("compute"),
    network: requireServiceUrl("network"),
    image: requireServiceUrl("image"),
  };
  const [volume, loadBalancer, identity] = [
    findServiceUrl("volume"),
    findServiceUrl("loadBalancer"),
    resolveUrl(["identity"], ""),
  ];
  return {
    region: region || (listRegions("compute")[0] ?? ""),
    interface: endpointInterface,
    endpoints: { ...core, ...(volume && { volume }), ...(loadBalancer && { loadBalancer }) },
    identity: identity && toIdentityV3Url(identity),
  };
}
