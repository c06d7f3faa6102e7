import * as pulumi from "@pulumi/pulumi";
import { createPlainError } from "../pulumi/errors.ts";
import { DEFAULT_POOLS } from "../spec/nodes.ts";
import type { Addon, AddonContext } from "./addons/addon.ts";
import type { ClusterArgs, PoolArgs } from "./args.ts";
import type { NodeContext } from "./nodes/context.ts";

type AddonFactory = (context: AddonContext, builtIn: readonly Addon[]) => Addon;

/** The pools and addons that a program adds to a cluster. They must be added before its plan is computed. */
export class Extensions {
  /** The cluster's resource name. */
  readonly owner: string;
  readonly context = Promise.withResolvers<NodeContext>();
  readonly pools = new Map<string, PoolArgs>();
  readonly addons: AddonFactory[] = [];
  #isFinalized = false;

  constructor(owner: string) {
    this.owner = owner;
  }

  #assertNotFinalized(description: string): void {
    if (!this.#isFinalized) return;
    throw createPlainError(
      `The ${description} comes too late for the plan of ${this.owner}. Declare it right after the Cluster, with no await or apply between them.`,
    );
  }

  addPool(name: string, args: PoolArgs): Promise<NodeContext> {
    this.#assertNotFinalized(`pool ${name}`);
    this.pools.set(name, args);
    return this.context.promise;
  }

  addAddon(name: string, declare: AddonFactory): void {
    this.#assertNotFinalized(`addon ${name}`);
    this.addons.push(declare);
  }

  /** The cluster's settings, with the added pools merged into `minionPools`. */
  finalizeArgs(args: ClusterArgs): object {
    this.#isFinalized = true;
    if (this.pools.size === 0) return args;
    const configuredPools = args.minionPools ?? DEFAULT_POOLS;
    const duplicate = [...this.pools.keys()].find((name) => Object.hasOwn(configuredPools, name));
    if (duplicate) throw createPlainError(`The pool ${duplicate} is in minionPools already. Give it another name.`);
    const added = Object.fromEntries(this.pools);
    const isAsync = pulumi.Output.isInstance(configuredPools) || configuredPools instanceof Promise;
    return {
      ...args,
      minionPools: isAsync
        ? pulumi.output(configuredPools).apply((known) => ({ ...known, ...added }))
        : { ...configuredPools, ...added },
    };
  }
}
