import type * as pulumi from "@pulumi/pulumi";
import type { AuthOptions } from "../../clients/openstack/keystone.ts";
import type { Manifest } from "../../manifests/builders.ts";
import type { AddonKey } from "../../spec/addons/placement.ts";
import type { Spec } from "../../spec/schema.ts";
import type { Addon, AddonContext } from "./addon.ts";

/** What addons contribute to the cluster's outputs and to its readiness check. */
export interface AddonOutputs {
  /** The paths that each `Definitions` (CRD) resource owns, by resource name. */
  readonly definitions: Record<string, pulumi.Output<string[]>>;
  ingressAddress?: pulumi.Output<string>;
  addonUrls?: pulumi.Output<Record<string, string>>;
  addonPassword?: pulumi.Output<string> | undefined;
}

export interface AddonScope extends AddonContext {
  /** The cluster's resource name. */
  readonly name: string;
  readonly opts: { readonly parent: pulumi.Resource };
  /** The enabled addons that precede this one in the registry, by name. */
  readonly declared: ReadonlyMap<string, Addon>;
  readonly outputs: AddonOutputs;
  /** Declares the cloud addons' application credential on its first call. */
  readonly getCloudCredentials: () => pulumi.Output<AuthOptions>;
}

export interface AddonDeclaration {
  readonly manifests: readonly Manifest[];
  readonly dependsOn?: pulumi.ResourceOptions["dependsOn"];
  /** Declares the resources that depend on the addon. */
  readonly declareDependents?: (addon: Addon) => void;
}

export interface AddonDefinition {
  /** Part of its URN, and the value of its objects' label. */
  readonly name: string;
  /** Where the settings have its limits, node selector and tolerations. */
  readonly settingsKey?: AddonKey;
  readonly isEnabled: (spec: Spec) => boolean;
  /** It may declare other resources that the addon needs. */
  readonly declare: (scope: AddonScope) => AddonDeclaration;
}

export const CERTIFICATE_APPROVER_NAME = "certificate-approver";
