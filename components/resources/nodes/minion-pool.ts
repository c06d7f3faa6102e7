import * as pulumi from "@pulumi/pulumi";
import { listPoolNodeSpecs } from "../../spec/node-specs.ts";
import type { PoolArgs } from "../args.ts";
import type { Cluster } from "../cluster.ts";
import type { NodeContext } from "./context.ts";
import { Minion } from "./minion.ts";
import type { NodeInfo } from "./node.ts";
import { createServerGroup } from "./server-group.ts";

/** A cluster, and the settings of one entry of its `minionPools`. */
export type MinionPoolArgs = { readonly cluster: Cluster } & PoolArgs;

type Options = Omit<pulumi.ComponentResourceOptions, "parent" | "provider" | "providers">;

/**
 * Worker nodes that share their settings. Its name is the pool's. It is a child of its cluster, so a pool can move
 * between the settings and the program with no change.
 */
export class MinionPool extends pulumi.ComponentResource {
  /** Resolves once they are Ready. */
  readonly nodes: pulumi.Output<NodeInfo[]>;

  constructor(
    name: string,
    args: MinionPoolArgs | { readonly cluster: Cluster; readonly context: NodeContext },
    opts?: Options,
  ) {
    const { cluster, ...poolArgs } = args;
    const fullName = `${cluster.extensions.owner}-${name}`;
    super("openstack-k8s:index:MinionPool", fullName, {}, { ...opts, parent: cluster });
    const context =
      "context" in poolArgs ? Promise.resolve(poolArgs.context) : cluster.extensions.addPool(name, poolArgs);
    this.nodes = pulumi.output(context.then((known) => this.#declare(fullName, name, known)));
    this.registerOutputs();
  }

  #declare(name: string, pool: string, context: NodeContext): pulumi.Output<NodeInfo[]> {
    const serverGroupId = createServerGroup(name, context, pool, this);
    const nodes = listPoolNodeSpecs(context.spec, pool).map(
      (nodeSpec) => new Minion(`${name}-${nodeSpec.index}`, { context, nodeSpec, serverGroupId }, { parent: this }),
    );
    return pulumi.all(nodes.map(({ info }) => info));
  }
}
