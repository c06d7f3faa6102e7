import type * as pulumi from "@pulumi/pulumi";
import { ClusterNode, type NodeArgs } from "./node.ts";

/** A worker node. */
export class Minion extends ClusterNode {
  constructor(name: string, args: NodeArgs, opts?: pulumi.ComponentResourceOptions) {
    super("openstack-k8s:index:Minion", name, args, opts);
  }
}
