import { hash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { LABELS } from "../../contracts/identifiers.ts";
import { listNodeGroups } from "../../model/firewall.ts";
import { isReady } from "../../model/node-state.ts";
import { hasCinderVolumes } from "../../model/volumes.ts";
import type { JoinArgs } from "../../operations/join.ts";
import { deriveBootKey, deriveBootstrapToken } from "../../pki/derived-secrets.ts";
import { remainsDown } from "../../plan/order.ts";
import { createsServer, isRolled } from "../../plan/types.ts";
import type { MembershipEphemeralInputs, MembershipProps } from "../../provider/handlers/membership.ts";
import type { WaitConditionProps } from "../../provider/handlers/wait-condition.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import { withoutStackTraces } from "../../pulumi/errors.ts";
import { awaitUrn, dropDependencies, type Inputs } from "../../pulumi/outputs.ts";
import { filterLocalVolumes, type NodeSpec } from "../../spec/node-specs.ts";
import { hasPodNetwork } from "../../spec/schema.ts";
import type { NodeContext } from "./context.ts";
import { getControlPlaneSecrets } from "./control-plane-secrets.ts";
import { verifyNotReplaced, verifyNotSkipped } from "./engine-flags.ts";
import { createServer } from "./server.ts";
import { createVolumes } from "./volumes.ts";

export interface NodeArgs {
  readonly context: NodeContext;
  readonly nodeSpec: NodeSpec;
  readonly serverGroupId?: pulumi.Input<string> | undefined;
}

export interface NodeInfo {
  readonly name: string;
  readonly pool: string;
  readonly index: number;
  readonly serverId: string;
  readonly fixedAddress: string;
  readonly floatingAddress?: string;
}

const buildNodeLabels = (nodeSpec: NodeSpec, serverId: string, zone = ""): Record<string, string> => ({
  // Nova accepts zone names that are not valid Kubernetes label values.
  "topology.kubernetes.io/zone": zone
    .replace(/[^\w.-]+/g, "-")
    .slice(0, 63)
    .replace(/^[\W_]+|[\W_]+$/g, ""),
  ...nodeSpec.labels,
  [LABELS.pool]: nodeSpec.pool,
  [LABELS.server]: serverId,
  ...(hasCinderVolumes(nodeSpec) && { [LABELS.nodeId]: nodeSpec.id }),
});

/** A node's port, server, membership and wait condition. */
export abstract class ClusterNode extends pulumi.ComponentResource {
  /** Resolves once the node is Ready. */
  readonly info: pulumi.Output<NodeInfo>;
  readonly nodeName: pulumi.Output<string>;
  readonly fixedAddress: pulumi.Output<string>;
  readonly floatingAddress: pulumi.Output<string | undefined>;

  constructor(type: string, name: string, args: NodeArgs, opts?: pulumi.ComponentResourceOptions) {
    super(type, name, {}, opts);
    this.info = pulumi.output(this.#declare(name, args)) as pulumi.Output<NodeInfo>;
    args.context.scheduler.getProgress(args.nodeSpec.id).info.resolve(this.info);
    this.nodeName = this.info.name;
    this.fixedAddress = this.info.fixedAddress;
    this.floatingAddress = this.info.apply(({ floatingAddress }) => floatingAddress);
    // These outputs resolve late: sent to an engine that a failure has stopped, they would obscure its error message.
    this.registerOutputs();
  }

  async #declare(name: string, { context, nodeSpec, serverGroupId }: NodeArgs): Promise<Inputs<NodeInfo>> {
    const { spec, pki, keys, network, scheduler, access, plan } = context;
    const node = plan.nodes.get(nodeSpec.id);
    if (!node) throw new Error(`The plan has no node spec ${nodeSpec.id}`);
    const { isControlPlane } = nodeSpec;

    const nodeName = pulumi.output(node.name);
    const port = {
      owner: nodeSpec.id,
      groups: listNodeGroups(spec, nodeSpec),
      existingGroupIds: node.securityGroupIds,
      address: node.address,
      tags: node.portTags,
      allowedAddresses: network.listAllowedAddresses(nodeSpec),
      floating: nodeSpec.floatingIps,
    } as const;
    const attachment = withoutStackTraces(() => network.createPort(name, port, this));
    const interfaces = network.createAdditionalPorts(name, node, this);
    const token = keys.active.secret.apply((secret) => deriveBootstrapToken(secret, node.nameSuffix));
    const lacksConsoleLog = !spec.consoleLog;
    const key =
      lacksConsoleLog && isControlPlane
        ? keys.active.secret.apply((secret) => deriveBootKey(secret, node.nameSuffix))
        : undefined;
    const members = (isControlPlane && network.loadBalancer?.addMembers(name, node, attachment, this)) || [];
    const volumes = await createVolumes(name, context, node, this);

    // The old membership is deleted with the old server: before the new one is created, except in a surge.
    const replacement = { parent: this, deleteBeforeReplace: node.predecessors.length === 0 };
    const dependsOn = [...(await scheduler.getWaitConditions(node.after)), ...(await scheduler.getPrerequisites(node))];
    if (!createsServer(node) && node.portId)
      await verifyNotReplaced(attachment.port, node.portId, `the port of ${node.name}`);
    const serverArgs = {
      node,
      nodeName,
      attachment,
      interfaces,
      token,
      serverGroupId,
      volumeIds: volumes,
      bootKey: key?.privateKey,
    };
    const instance = withoutStackTraces(() => createServer(name, context, serverArgs, { ...replacement, dependsOn }));
    const booting = pulumi.output({
      serverId: instance.id,
      name: nodeName,
      isControlPlane,
      urn: awaitUrn(this),
      ...(lacksConsoleLog && { noConsole: { ...(key && { key: key.publicKey }) } }),
    });
    scheduler.getProgress(nodeSpec.id).server.resolve({ resource: instance, members, booting });
    if (node.current && createsServer(node)) await verifyNotSkipped(instance.name, node.name);

    const bootstrap = await scheduler.bootstrap.promise;
    const { projectId, region, settings = {} } = await context.cloud(false);
    const discardsData = (id: string): boolean => plan.discardedIds.includes(id);
    const cloud = pulumi.secret(instance.id.apply(() => context.cloud(isRolled(node))));
    const perServerOptions = { ...replacement, replaceOnChanges: ["serverId"], deletedWith: pki };
    const labels = pulumi
      .all([instance.id, instance.availabilityZone])
      .apply(([id, zone]) => buildNodeLabels(nodeSpec, id, zone));
    const labelsAndTaints = { labels, taints: nodeSpec.taints };
    const join: pulumi.Output<JoinArgs> = pulumi.output({
      cloud,
      access,
      server: booting,
      labelsAndTaints,
      token,
      ...(isControlPlane && { secrets: getControlPlaneSecrets(context) }),
      address: attachment.fixedAddress,
      needsReady: hasPodNetwork(spec),
      awaitsSystemPods: isRolled(node),
      predecessors: node.predecessors.map((old) => ({
        id: old.id,
        name: old.name,
        ready: isReady(old),
        discardsData: discardsData(old.id),
      })),
      ...(remainsDown(node) && { downServerId: node.current?.id }),
      timeoutSeconds: spec.waitTimeoutSeconds,
    });
    const joinsEarly = !isControlPlane && createsServer(node) && node.predecessors.length === 0;
    const membershipProps: Inputs<MembershipProps & { run: MembershipEphemeralInputs }> = {
      clusterId: pki.id,
      route: pulumi.unsecret(
        access.apply((known) => hash("sha256", JSON.stringify([known, projectId, settings]), "base64url")),
      ),
      name: nodeName,
      serverId: instance.id,
      address: attachment.fixedAddress,
      isControlPlane,
      ...labelsAndTaints,
      localVolumes: filterLocalVolumes(nodeSpec, false),
      timeoutSeconds: spec.waitTimeoutSeconds,
      maxUnavailable: spec.minionPools[nodeSpec.pool]?.maxUnavailable ?? 1,
      ...(!createsServer(node) && discardsData(node.current?.id ?? "") && { discardsData: true }),
      run: dropDependencies(
        pulumi.output({
          access,
          scope: { projectId, region, settings },
          force: node.needsRegistration,
          ...(joinsEarly && { join }),
        }),
      ),
    };
    const memberOptions = { ...perServerOptions, dependsOn: bootstrap, additionalSecretOutputs: ["access", "scope"] };
    const membership = withoutStackTraces(
      () => new DynamicResource("Membership", name, membershipProps, memberOptions),
    );

    await scheduler.waitForFirstBatch(plan);
    const waitProps: Inputs<WaitConditionProps & { run: JoinArgs }> = {
      clusterId: pki.id,
      serverId: membership.id,
      run: dropDependencies(join),
    };
    const declare = (): DynamicResource =>
      withoutStackTraces(
        () => new DynamicResource("WaitCondition", name, waitProps, { ...perServerOptions, dependsOn: [...members] }),
      );
    const condition = joinsEarly ? await scheduler.declareThrottled(membership, declare) : declare();
    scheduler.getProgress(nodeSpec.id).wait.resolve(condition);

    const { fixedAddress, floatingAddress } = attachment;
    return {
      name: nodeName,
      pool: nodeSpec.pool,
      index: nodeSpec.index,
      serverId: condition.id,
      fixedAddress,
      ...(floatingAddress && { floatingAddress }),
    };
  }
}
