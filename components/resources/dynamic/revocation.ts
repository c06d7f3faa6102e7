import * as pulumi from "@pulumi/pulumi";
import { isInitialGeneration } from "../../model/rotation.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import { awaitOutput, dropDependencies } from "../../pulumi/outputs.ts";
import type { NodeContext } from "../nodes/context.ts";
import type { Credential } from "./credential.ts";

/** Runs once every control plane has joined. A cluster that has never rotated or been restored has no such resource. */
export async function declareRevocation(
  name: string,
  { spec, pki, keys, access, scheduler, plan }: NodeContext,
  admin: Credential,
  parent: pulumi.Resource,
): Promise<DynamicResource[]> {
  const adminGeneration = Math.max(spec.rotation.kubeconfig, (await awaitOutput(admin.highestGeneration)) ?? 0);
  if (adminGeneration === 0 && isInitialGeneration(keys.caGenerations) && !spec.restore) return [];
  const controlPlaneIds = [...plan.nodes].filter(([, { nodeSpec }]) => nodeSpec.isControlPlane).map(([id]) => id);
  await scheduler.waitForJoins(controlPlaneIds);
  const props = {
    clusterId: pki.id,
    adminGeneration,
    caGenerations: [...keys.caGenerations],
    ...(spec.restore && { restore: spec.restore }),
    run: dropDependencies(pulumi.output({ access })),
  };
  return [new DynamicResource("Revocation", name, props, { parent, dependsOn: admin })];
}
