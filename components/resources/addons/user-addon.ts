import * as pulumi from "@pulumi/pulumi";
import type { Manifest } from "../../manifests/builders.ts";
import type { Cluster } from "../cluster.ts";
import { Addon } from "./addon.ts";

export interface AddonArgs {
  readonly cluster: Cluster;
  /** They may contain Outputs anywhere but in their kind, name and namespace. */
  readonly manifests: readonly Manifest[];
}

/** A program's own addon. It depends on the built-in ones, and `up` waits for its Deployments and DaemonSets. */
export class UserAddon extends pulumi.ComponentResource {
  constructor(
    name: string,
    { cluster, manifests }: AddonArgs,
    opts?: Pick<pulumi.ComponentResourceOptions, "dependsOn">,
  ) {
    const { extensions } = cluster;
    if (!/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(name)) {
      throw new pulumi.RunError(
        `An addon is named "${name}". Use at most 63 lowercase letters, digits and inner hyphens.`,
      );
    }
    super("openstack-k8s:index:UserAddon", `${extensions.owner}-${name}`, {}, { parent: cluster });
    extensions.addAddon(name, (context, builtIn) => {
      // An Ingress or a PVC gets the default class only if that exists already.
      const options = pulumi.mergeOptions(opts, { parent: this, dependsOn: [...builtIn] });
      return new Addon(extensions.owner, name, context, manifests, options);
    });
    this.registerOutputs();
  }
}
