import * as pulumi from "@pulumi/pulumi";
import { getRestoreSource } from "../../backup/open.ts";
import { buildClusterConfiguration } from "../../cloud-init/cluster-configuration.ts";
import { HOST_PORTS } from "../../contracts/host-ports.ts";
import { isInitialGeneration } from "../../model/rotation.ts";
import { API_VIP_NAME } from "../../model/vips.ts";
import type { BootstrapEphemeralInputs, BootstrapProps } from "../../provider/handlers/bootstrap.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import { awaitOutput, dropDependencies, type Inputs } from "../../pulumi/outputs.ts";
import { hasApiLoadBalancer } from "../../spec/api.ts";
import { listPoolNodeSpecs } from "../../spec/node-specs.ts";
import { CONTROL_PLANE } from "../../spec/nodes.ts";
import type { NodeContext } from "./context.ts";
import { getControlPlaneSecrets } from "./control-plane-secrets.ts";
import { ClusterNode, type NodeArgs } from "./node.ts";
import { createServerGroup } from "./server-group.ts";

class ControlPlaneNode extends ClusterNode {
  constructor(name: string, args: NodeArgs, opts?: pulumi.ComponentResourceOptions) {
    super("openstack-k8s:index:ControlPlaneNode", name, args, opts);
  }
}

/** The kubeadm control planes with their stacked etcd, and the resource that bootstraps the cluster on one of them. */
export class ControlPlane extends pulumi.ComponentResource {
  readonly nodes: readonly ClusterNode[];

  constructor(name: string, context: NodeContext, opts?: pulumi.ComponentResourceOptions) {
    super("openstack-k8s:index:ControlPlane", name, {}, opts);
    const { spec, scheduler } = context;
    const serverGroupId = createServerGroup(name, context, CONTROL_PLANE, this);
    this.nodes = listPoolNodeSpecs(spec, CONTROL_PLANE).map(
      (nodeSpec) =>
        new ControlPlaneNode(`${name}-${nodeSpec.index}`, { context, nodeSpec, serverGroupId }, { parent: this }),
    );
    scheduler.bootstrap.resolve(this.#bootstrap(name, context));
    this.registerOutputs();
  }

  async #bootstrap(name: string, context: NodeContext): Promise<DynamicResource> {
    const { spec, pki, keys, network, scheduler, access } = context;
    const { isInitialized, restoring, nodes } = context.plan;
    const needsBootstrap = !isInitialized || restoring;
    const firstBatch = needsBootstrap ? [...nodes].filter(([, node]) => node.after.length === 0) : [];
    const api = network.getVip(API_VIP_NAME);
    const servers = await Promise.all(firstBatch.map(([id]) => scheduler.getProgress(id).server.promise));
    // The route to the API. Awaited, for the same reason that `servers` below is no dependency.
    const route = needsBootstrap
      ? [...(await scheduler.virtualPorts.promise), ...servers.flatMap(({ members }) => members)]
      : [];
    await Promise.all(route.map(({ urn }) => awaitOutput(urn)));
    const backup = getRestoreSource(spec);
    const props: Inputs<BootstrapProps & { run: BootstrapEphemeralInputs }> = {
      clusterId: pki.id,
      // The user's flags and environment variables may be secrets.
      configuration: pulumi.secret(
        pulumi.all([api.fixedAddress, api.address]).apply((addresses) => buildClusterConfiguration(spec, ...addresses)),
      ),
      ...(!isInitialGeneration(keys.caGenerations) && { caGenerations: [...keys.caGenerations] }),
      ...(spec.restore && { restore: spec.restore }),
      run: pulumi.secret({
        cloud: context.cloud(false),
        access,
        secrets: getControlPlaneSecrets(context),
        apiPortId: api.port.id,
        needsBootstrap,
        force: !context.plan.network.apiPortId,
        ...(hasApiLoadBalancer(spec) && { listenerPort: HOST_PORTS.bootstrap }),
        ...(backup && { backup }),
        // As a dependency, `destroy --target-dependents` on any of them would delete the whole cluster.
        servers: dropDependencies(pulumi.all(servers.map(({ booting }) => booting))),
        timeoutSeconds: spec.waitTimeoutSeconds,
      }),
    };
    return new DynamicResource("Founding", name, props, { parent: this, dependsOn: [...network.rules] });
  }
}
