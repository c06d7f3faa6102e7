import * as openstack from "@pulumi/openstack";
import * as pulumi from "@pulumi/pulumi";
import { PLUGIN_OPTIONS } from "../../pulumi/plugin.ts";
import { DEFAULT_SERVER_GROUP_POLICY } from "../../spec/nodes.ts";
import type { NodeContext } from "./context.ts";

/** Each policy is a separate resource, so that the old group remains until its members are replaced. */
export function createServerGroup(
  name: string,
  { spec, pki }: NodeContext,
  pool: string,
  parent: pulumi.Resource,
): pulumi.Output<string> | undefined {
  const policy = (spec.minionPools[pool] ?? spec.controlPlane).serverGroup;
  if (policy === "none" || spec.minionPools[pool]?.count === 0) return undefined;
  return new openstack.compute.ServerGroup(
    policy === DEFAULT_SERVER_GROUP_POLICY ? name : `${name}-${policy}`,
    {
      // A server group has no description, so the name identifies it as this cluster's.
      name: pulumi.interpolate`${spec.name}-${pool}-${pki.id}`,
      // Plugin 5 takes one policy, where the 3.x SDK declares a list.
      policies: policy as never,
    },
    { parent, ...PLUGIN_OPTIONS },
  ).id;
}
