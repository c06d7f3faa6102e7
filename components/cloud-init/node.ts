import type { FlavorSize } from "../model/kubelet.ts";
import type { NodeSpec } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";

/** A node's interface in one of its pool's `additionalNetworks`. */
export interface AdditionalInterface {
  readonly macAddress: string;
  /** With its prefix length. */
  readonly address: string;
  readonly mtu: number;
  readonly routes: readonly { readonly destination: string; readonly nexthop: string }[];
}

/** The inputs from which a server's user-data is rendered. */
export interface NodeValues {
  readonly spec: Spec;
  readonly nodeSpec: NodeSpec;
  readonly name: string;
  readonly address: string;
  /** The address at which nodes reach the API. */
  readonly apiAddress: string;
  readonly mtu: number;
  readonly flavor?: FlavorSize | undefined;
  readonly interfaces?: readonly AdditionalInterface[];
  /** The ids of its Cinder volumes, by mount point. */
  readonly volumeIds: Readonly<Record<string, string>>;
  /** For a control plane on a cloud with no console log. */
  readonly bootKey?: string | undefined;
  readonly token: string;
  /** The trusted CAs, the active one first. */
  readonly caCertificate: string;
  readonly caCertHash: string;
}
