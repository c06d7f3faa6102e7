import type * as pulumi from "@pulumi/pulumi";
import pLimit from "p-limit";
import type { KubeAccess } from "../../clients/kubernetes/client.ts";
import type { CloudAccess } from "../../clients/openstack/client.ts";
import type { BootingServer } from "../../operations/boot-monitor.ts";
import { isRolled, type NodePlan, type Plan } from "../../plan/types.ts";
import { awaitOutput } from "../../pulumi/outputs.ts";
import type { Spec } from "../../spec/schema.ts";
import type { CurrentKeys } from "../dynamic/keys.ts";
import type { Pki } from "../dynamic/pki.ts";
import type { Network } from "../network/network.ts";
import type { NodeInfo } from "./node.ts";

/** One node's progress in this run. Each promise resolves when its resources are declared, not yet created. */
export interface NodeProgress {
  readonly server: PromiseWithResolvers<{
    readonly resource: pulumi.CustomResource;
    /** Its pool members in the API load balancer. */
    readonly members: readonly pulumi.Resource[];
    readonly booting: pulumi.Output<BootingServer>;
  }>;
  readonly wait: PromiseWithResolvers<pulumi.CustomResource>;
  readonly info: PromiseWithResolvers<pulumi.Output<NodeInfo>>;
}

/** Lets nodes wait for each other, whichever pool declares its own first. */
export class RolloutScheduler {
  readonly #progressByNode = new Map<string, NodeProgress>();
  readonly bootstrap = Promise.withResolvers<pulumi.CustomResource>();
  /** The dynamic resources of those names. `backup` is empty unless the settings enable backups. */
  readonly backup = Promise.withResolvers<pulumi.Resource[]>();
  readonly preparation = Promise.withResolvers<pulumi.Resource>();
  /** Empty if no VIP is assigned to nodes. */
  readonly virtualPorts = Promise.withResolvers<pulumi.Resource[]>();
  readonly #waitLimiter = pLimit(2);
  #firstBatch: Promise<unknown> | undefined;

  getProgress(nodeId: string): NodeProgress {
    return this.#progressByNode.getOrInsertComputed(nodeId, () => ({
      server: Promise.withResolvers(),
      wait: Promise.withResolvers(),
      info: Promise.withResolvers(),
    }));
  }

  getWaitConditions(nodeIds: readonly string[]): Promise<pulumi.CustomResource[]> {
    return Promise.all(nodeIds.map((id) => this.getProgress(id).wait.promise));
  }

  /** Resolves when these nodes have joined. As a promise, not a dependency, this adds nothing to the state. */
  async waitForJoins(nodeIds: readonly string[]): Promise<void> {
    await Promise.all((await this.getWaitConditions(nodeIds)).map(({ urn }) => awaitOutput(urn)));
  }

  /** The resources that must complete before this node's server is changed. */
  async getPrerequisites(node: NodePlan): Promise<pulumi.Resource[]> {
    await this.preparation.promise;
    return node.nodeSpec.isControlPlane && isRolled(node) ? this.backup.promise : [];
  }

  /**
   * Resolves when every server of the first batch exists. Each wait condition counts against `--parallel`, so none may
   * start earlier. As a promise, not a dependency, this adds nothing to the state.
   */
  waitForFirstBatch(plan: Plan): Promise<unknown> {
    const listFirstBatch = (): string[] =>
      [...plan.nodes].filter(([, node]) => node.after.length === 0).map(([id]) => id);
    this.#firstBatch ??= Promise.all(
      listFirstBatch().map(async (id) => awaitOutput((await this.getProgress(id).server.promise).resource.urn)),
    );
    return this.#firstBatch;
  }

  /** For wait conditions of background joins: runs two at a time, leaving the rest of `--parallel` to the addons. */
  async declareThrottled<T extends pulumi.Resource>(membership: pulumi.Resource, declare: () => T): Promise<T> {
    await awaitOutput(membership.urn);
    return this.#waitLimiter(async () => {
      const wait = declare();
      await awaitOutput(wait.urn);
      return wait;
    });
  }
}

/** What a cluster shares with its nodes. */
export interface NodeContext {
  readonly spec: Spec;
  readonly plan: Plan;
  readonly pki: Pki;
  readonly keys: CurrentKeys;
  readonly network: Network;
  readonly scheduler: RolloutScheduler;
  /** The stack's own API endpoint and credentials. */
  readonly access: pulumi.Output<KubeAccess>;
  /** `refresh` requests a new token from the provider: a token can expire during a rolling update. */
  readonly cloud: (refresh: boolean) => Promise<CloudAccess>;
}
