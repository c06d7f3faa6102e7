/** The observed state of the cloud, as plain values. `discovery/` populates it. */

export interface Image {
  readonly id: string;
  readonly name: string;
  readonly minRamMiB: number;
  readonly minDiskGiB: number;
}

export interface Flavor {
  readonly id: string;
  readonly name: string;
  readonly cores: number;
  readonly ramMiB: number;
  readonly diskGiB: number;
}

export interface NamedResource {
  readonly id: string;
  readonly name: string;
}

export interface Server extends NamedResource {
  readonly status: string;
  readonly created: string;
  readonly imageId: string;
  readonly flavorId: string;
  readonly metadata: Readonly<Record<string, string | undefined>>;
  /** The boot step that failed, for a server that never became Ready. */
  readonly failedStep?: string | undefined;
  /** Whether the console of a server that never became Ready shows the end of its boot. */
  readonly hasBooted?: boolean;
}

export interface Port extends NamedResource {
  readonly address: string;
  readonly created: string;
  /** Empty once the server is deleted. */
  readonly serverId: string;
  readonly tags: readonly string[];
}

export interface FloatingIp {
  readonly id: string;
  readonly address: string;
  readonly portId: string | null;
  readonly tags: readonly string[];
}

/** An ingress rule of one of the cluster's security groups. */
export interface ObservedRule {
  readonly group: string;
  /** A CIDR, or a group. */
  readonly source: string;
  readonly protocol?: string | undefined;
  readonly ports?: readonly [number, number] | undefined;
}

export interface Network extends NamedResource {
  readonly mtu: number;
  /** Whether another project owns it. */
  readonly isInOtherProject: boolean;
  readonly portSecurity: boolean;
}

/** One of a pool's `additionalNetworks`. */
export interface AdditionalNetwork extends Network {
  /** Its first IPv4 subnet. */
  readonly subnet:
    | {
        readonly id: string;
        readonly cidr: string;
        readonly routes: readonly { readonly destination: string; readonly nexthop: string }[];
      }
    | undefined;
}

/** A floating IP of the project that the settings name. */
export interface ExistingFloatingIp extends FloatingIp {
  readonly networkId: string;
  readonly fixedAddress: string | null;
}

export interface Router extends NamedResource {
  readonly externalNetworkId: string | null;
}

export interface Subnet extends NamedResource {
  readonly networkId: string;
  readonly cidr: string;
  /** Its router's external network: `null` for none, `undefined` if this project cannot tell. */
  readonly externalNetworkId: string | null | undefined;
}

/** A Cinder volume that holds a local volume. */
export interface CinderVolume {
  readonly id: string;
  readonly nodeId: string;
  readonly path: string;
  readonly sizeGiB: number;
  readonly type: string;
  readonly zone: string;
  readonly status: string;
}

export type QuotaName =
  | "volumes"
  | "GiB of volumes"
  | "servers"
  | "cores"
  | "MiB of memory"
  | "server groups"
  | "server group members"
  | "networks"
  | "subnets"
  | "routers"
  | "ports"
  | "floating IPs"
  | "security groups"
  | "security group rules";

export interface Quota {
  /** Negative for no limit. */
  readonly limit: number;
  /** By the whole project. */
  readonly used: number;
}

export interface ObservedCloud {
  /** Those that the settings name. */
  readonly images: readonly Image[];
  readonly flavors: readonly Flavor[];
  readonly externalNetworks: readonly NamedResource[];
  readonly keyPairs: readonly string[];
  /** The IP addresses of the OpenStack APIs. */
  readonly apiAddresses: readonly string[];
  readonly quotas: Partial<Readonly<Record<QuotaName, Quota>>>;
  /** The candidates for what the settings name. */
  readonly existing: {
    readonly subnets: readonly Subnet[];
    readonly networks: readonly Network[];
    readonly routers: readonly Router[];
  };
  readonly additionalNetworks?: readonly AdditionalNetwork[];
  readonly securityGroups?: readonly NamedResource[];
  readonly existingFloatingIps?: readonly ExistingFloatingIp[];
  /** These three are looked up only if the settings need them. */
  readonly zones: readonly string[];
  readonly cinder?: { readonly types: readonly NamedResource[]; readonly zones: readonly string[] } | undefined;
  /** `null` on a cloud with no Octavia. */
  readonly octaviaProviders?: readonly string[] | null | undefined;
  /** The remaining fields are resources that this cluster owns. */
  readonly bastion?: Server | undefined;
  readonly volumes: readonly CinderVolume[];
  readonly servers: readonly Server[];
  /** Servers that Nova has yet to reclaim. They hold their ports, which `ports` shows as free. */
  readonly softDeletedIds?: readonly string[];
  readonly ports: readonly Port[];
  readonly floatingIps: readonly FloatingIp[];
  /** On the ingress's port, though the stack neither owns nor names it any longer. */
  readonly formerIngressIp?: FloatingIp | undefined;
  readonly rules: readonly ObservedRule[];
  /** The address at which this machine reaches the API. */
  readonly apiAddress?: string | undefined;
  readonly owned: Partial<Readonly<Record<QuotaName, number>>>;
  readonly externalNetworkId?: string | undefined;
}

export type ObservedBackup =
  | { readonly errorMessage: string }
  | {
      readonly kubernetesVersion: string;
      readonly fixed: Readonly<Record<string, string | number>>;
      readonly caCertificate: string;
    };
