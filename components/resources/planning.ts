/** Computes this run's plan from the stack's state and the observed cloud. */
import * as pulumi from "@pulumi/pulumi";
import type { KubeAccess } from "../clients/kubernetes/client.ts";
import type { CloudAccess } from "../clients/openstack/client.ts";
import { describeMismatch } from "../clients/openstack/scope.ts";
import { tryDiscoverCluster } from "../discovery/cluster.ts";
import { discoverPlanInput } from "../discovery/index.ts";
import type { ObservedCloud } from "../model/observed-cloud.ts";
import { isInitialGeneration } from "../model/rotation.ts";
import { getStackCredentials } from "../pki/cluster-keys.ts";
import { describePlan } from "../plan/describe.ts";
import { makePlan } from "../plan/plan.ts";
import { describeRotations } from "../plan/rotation.ts";
import type { Plan, PlanInput } from "../plan/types.ts";
import { createPlainError } from "../pulumi/errors.ts";
import { awaitOutput } from "../pulumi/outputs.ts";
import { SettingsError } from "../spec/errors.ts";
import type { Spec } from "../spec/schema.ts";
import type { Guard } from "./dynamic/guard.ts";
import { type CurrentKeys, declareKeys } from "./dynamic/keys.ts";
import type { Pki } from "./dynamic/pki.ts";
import { logFindings } from "./dynamic/readiness.ts";
import type { Network } from "./network/network.ts";

interface DiscoveryArgs {
  readonly spec: Spec;
  readonly guard: Guard;
  readonly pki: Pki;
  readonly access: CloudAccess;
}

/** Declares the keys that the servers' metadata calls for. Rejects credentials of another project or region. */
export async function discoverStack(
  name: string,
  { spec, guard, pki, access }: DiscoveryArgs,
  parent: pulumi.Resource,
): Promise<{ input: PlanInput; keys: CurrentKeys }> {
  let keys: CurrentKeys | undefined;

  async function findRotatedCredentials(cloud: ObservedCloud) {
    // Without its servers, as under other credentials, the stack would seem never to have rotated.
    const scope = await awaitOutput(guard.scope);
    const mismatch = scope && cloud.servers.length === 0 && describeMismatch(scope, access);
    if (mismatch) throw createPlainError(`${mismatch} To move the stack, destroy it first.`);
    keys = declareKeys(name, { spec, pki, cloud }, parent);
    return isInitialGeneration(keys.caGenerations) ? undefined : awaitOutput(keys.stackCredentials);
  }

  const identity = awaitOutput(pulumi.all([pki.id, pki.secrets])).then((known) => {
    if (!known) return undefined;
    const [clusterId, secrets] = known;
    return { clusterId, secret: secrets.secret, credentials: getStackCredentials([secrets]), findRotatedCredentials };
  });
  const input = await discoverPlanInput(spec, access, identity);
  if (!keys) await findRotatedCredentials(input.cloud);
  return { input, keys: keys as CurrentKeys };
}

/** Waits until the network is repaired, then plans the nodes from the cluster's newly observed state. */
export async function completePlan(
  input: PlanInput,
  provisional: Plan,
  network: Network,
  access: pulumi.Output<KubeAccess>,
): Promise<Plan> {
  if (!provisional.isProvisional || pulumi.runtime.isDryRun()) return provisional;
  await Promise.all(network.rules.map(({ urn }) => awaitOutput(urn)));
  const known = await awaitOutput(access);
  return makePlan({ ...input, provisional, cluster: known ? await tryDiscoverCluster(known, 4) : input.cluster });
}

/** An `up` logs the findings at its end, unless the API is unreachable: then it may fail before that. */
export async function logPlan(plan: Plan, resource: pulumi.Resource): Promise<void> {
  const lines = describePlan(plan);
  if (lines.length > 0) await pulumi.log.info(lines.join("\n"), resource);
  for (const line of describeRotations(plan.rotations)) await pulumi.log.warn(line, resource);
  if (pulumi.runtime.isDryRun() || !plan.cluster.reachable) await logFindings(plan.findings, resource);
}

export function rethrowSettingsError(error: unknown): never {
  throw error instanceof SettingsError ? createPlainError(error.message) : error;
}
