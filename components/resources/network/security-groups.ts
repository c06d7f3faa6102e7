import * as openstack from "@pulumi/openstack";
import * as pulumi from "@pulumi/pulumi";
import {
  listSecurityGroupRules,
  listSecurityGroups,
  type RuleSource,
  type SecurityGroupName,
} from "../../model/firewall.ts";
import type { NetworkArgs } from "./network.ts";
import type { NetworkPlacementArgs } from "./subnet.ts";

export type SecurityGroups = Readonly<Record<SecurityGroupName, openstack.networking.SecGroup>>;

export const getGroupId = (groups: SecurityGroups, name: SecurityGroupName): pulumi.Output<string> =>
  (groups[name] as openstack.networking.SecGroup).id;

export const createSecurityGroups = (
  name: string,
  { spec, description }: NetworkPlacementArgs,
  opts: pulumi.CustomResourceOptions,
): SecurityGroups =>
  Object.fromEntries(
    listSecurityGroups(spec).map((group) => [
      group,
      new openstack.networking.SecGroup(`${name}-${group}`, { name: `${spec.name}-${group}`, description }, opts),
    ]),
  ) as SecurityGroups;

export interface SecurityRuleArgs extends NetworkArgs {
  readonly groups: SecurityGroups;
  readonly addressOf: (vipName: string) => pulumi.Output<string>;
}

export function createSecurityRules(
  name: string,
  args: SecurityRuleArgs,
  opts: pulumi.CustomResourceOptions,
): pulumi.Resource[] {
  const { spec, description, groups, addressOf, plan, access } = args;
  const buildRemoteArgs = (from: RuleSource): Partial<openstack.networking.SecGroupRuleArgs> => {
    if (typeof from === "string") return { remoteIpPrefix: from };
    return "group" in from
      ? { remoteGroupId: getGroupId(groups, from.group) }
      : { remoteIpPrefix: pulumi.interpolate`${addressOf(from.vip)}/32` };
  };
  return listSecurityGroupRules(spec).map(
    ({ name: rule, group, from, protocol, ports }) =>
      new openstack.networking.SecGroupRule(
        `${name}-${rule}`,
        {
          ...buildRemoteArgs(from),
          securityGroupId: getGroupId(groups, group),
          // A rule has no tags, and a new description replaces it.
          description: plan.missingRules.has(rule)
            ? pulumi.interpolate`${description} ${plan.generation}`
            : description,
          direction: "ingress",
          ethertype: "IPv4",
          ...(protocol && { protocol }),
          ...(ports && { portRangeMin: ports[0], portRangeMax: ports[1] }),
        },
        {
          ...opts,
          ignoreChanges: plan.missingRules.has(rule) ? [] : ["description"],
          dependsOn: group === "control-plane" ? access : [],
        },
      ),
  );
}
