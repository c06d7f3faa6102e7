import { hash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { findNode, isServerDown } from "../../model/node-state.ts";
import { isStartingPhase } from "../../model/rotation.ts";
import { API_VIP_NAME } from "../../model/vips.ts";
import { changesNodes, createsServer, isRolled, type Plan } from "../../plan/types.ts";
import { listServersToDelete } from "../../plan/validation.ts";
import type { BackupEphemeralInputs, BackupProps } from "../../provider/handlers/backup.ts";
import type { PreparationEphemeralInputs, PreparationProps } from "../../provider/handlers/preparation.ts";
import type { ProgramContext } from "../../provider/session.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import { awaitOutput, awaitUrn, type Inputs } from "../../pulumi/outputs.ts";
import { getApiAllowedCidrs } from "../../spec/api.ts";
import { hasPodNetwork } from "../../spec/schema.ts";
import type { NodeContext } from "../nodes/context.ts";
import { verifyNotReplaced, verifyNotSkipped } from "../nodes/engine-flags.ts";

export const listRolledControlPlanes = ({ nodes }: Plan): string[] =>
  [...nodes.values()]
    .filter((node) => node.nodeSpec.isControlPlane && isRolled(node))
    .map(({ nodeSpec }) => nodeSpec.id);

/** Takes a backup when its settings change, and before each rolling update of the control plane. */
export async function declareBackup(
  name: string,
  context: NodeContext,
  settings: pulumi.Output<string>,
  parent: pulumi.Resource,
): Promise<DynamicResource> {
  const { spec, pki, access, scheduler } = context;
  const controlPlanes = [...context.plan.nodes.values()].filter(({ nodeSpec }) => nodeSpec.isControlPlane);
  const props: Inputs<BackupProps & { run: BackupEphemeralInputs }> = {
    clusterId: pki.id,
    settings,
    servers: controlPlanes.map((node) => node.name).join(),
    run: pulumi.output({ access, rolling: controlPlanes.some(isRolled), timeoutSeconds: spec.waitTimeoutSeconds }),
  };
  const retainedIds = controlPlanes.filter((node) => !isRolled(node)).map(({ nodeSpec }) => nodeSpec.id);
  return new DynamicResource("Backup", name, props, {
    parent,
    dependsOn: await scheduler.getWaitConditions(retainedIds),
  });
}

/** Resolves once the resource has run: it sets the delete handlers' session, so no server is declared earlier. */
export async function declarePreparation(
  name: string,
  context: NodeContext,
  parent: pulumi.Resource,
): Promise<DynamicResource> {
  const { spec, pki, access, plan, network } = context;
  const { isInitialized, restoring, cluster, discardedIds, rotations } = plan;
  const nodes = [...plan.nodes.values()];
  // An errored server that still serves is drained in rolling-update order.
  const errored = listServersToDelete(plan).filter(
    (server) => server.status === "ERROR" && (!cluster.reachable || isServerDown(server, cluster, hasPodNetwork(spec))),
  );
  const deadServers = [...plan.lostServers, ...errored].map(({ id, name }) => ({ id, name }));
  const cordonedNodes = nodes
    .filter((node) => !createsServer(node) && findNode(cluster, node.name)?.isDraining)
    .map((node) => node.name);
  const { apiPortId, softDeletedIds } = plan.network;
  if (isInitialized && apiPortId)
    await verifyNotReplaced(network.getVip(API_VIP_NAME).port, apiPortId, "the API's port");

  const servers = hash(
    "sha256",
    nodes
      .map((node) => node.name)
      .sort()
      .join(),
  );
  const session: Inputs<ProgramContext> = {
    cloud: context.cloud(false),
    ...(isInitialized && !restoring && cluster.reachable && { access }),
    restoring,
    discardedIds,
    apiSources: getApiAllowedCidrs(spec),
    timeoutSeconds: spec.waitTimeoutSeconds,
    urn: awaitUrn(parent),
  };
  const force = deadServers.length + cordonedNodes.length + softDeletedIds.length > 0;
  const props: Inputs<PreparationProps & { run: PreparationEphemeralInputs }> = {
    clusterId: pki.id,
    servers,
    run: pulumi.secret({
      session,
      force,
      deadServers,
      softDeletedIds,
      cordonedNodes,
      rewritesSecrets: isStartingPhase(rotations.encryptionKey, "retire"),
      restartedNodes: isStartingPhase(rotations.ca, "activate")
        ? nodes.flatMap(({ nodeSpec, current, isDown }) => (nodeSpec.isControlPlane && !isDown && current?.name) || [])
        : [],
    }) as pulumi.Output<PreparationEphemeralInputs>,
  };
  const resource = new DynamicResource("Preparation", name, props, { parent });
  await (changesNodes(plan) ? verifyNotSkipped(resource.getOutput("servers"), servers) : awaitOutput(resource.urn));
  return resource;
}
