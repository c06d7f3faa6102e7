import { hash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { isControlPlane } from "../../model/node-state.ts";
import type { HealthCheck } from "../../operations/await-health.ts";
import { getExpectations } from "../../plan/health/index.ts";
import { describeFinding, type ExpectedServer, type Finding } from "../../plan/health/types.ts";
import { remainsDown } from "../../plan/order.ts";
import { createsServer, type NodePlan, type Plan } from "../../plan/types.ts";
import type { ReadinessEphemeralInputs, ReadinessProps } from "../../provider/handlers/readiness.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import { createPlainError } from "../../pulumi/errors.ts";
import { awaitOutput, awaitUrn, dropDependencies, type Inputs } from "../../pulumi/outputs.ts";
import type { Addon } from "../addons/addon.ts";
import type { NodeContext } from "../nodes/context.ts";
import type { NodeInfo } from "../nodes/node.ts";

export interface ReadinessArgs {
  readonly nodes: pulumi.Output<NodeInfo[]>;
  /** The rest of the cluster, which its protection must cover too. */
  readonly others: Promise<pulumi.Resource[]>;
  readonly addons: readonly Addon[];
  /** The paths that each `Definitions` (CRD) resource owns, by resource name. */
  readonly definitions: Readonly<Record<string, pulumi.Output<string[]>>>;
}

/** The servers that exist after this run, and those that it removes after the health check. */
const listExpectedServers = ({ nodes, removed }: Plan): ExpectedServer[] => [
  ...nodes.values().map((node) => ({
    name: node.name,
    isControlPlane: node.nodeSpec.isControlPlane,
    status: (!createsServer(node) && node.current?.status) || "ACTIVE",
    isReplaced: false,
  })),
  ...removed.map((server) => ({
    name: server.name,
    isControlPlane: isControlPlane(server),
    status: "ACTIVE",
    isReplaced: true,
  })),
];

function buildHealthCheck({ spec, plan, access }: NodeContext, args: ReadinessArgs): pulumi.Output<HealthCheck> {
  const addons = args.addons.map(({ addonName }) => addonName);
  return pulumi.all([access, args.definitions]).apply(([known, definitions]) => ({
    access: known,
    expectations: { ...getExpectations(spec, listExpectedServers(plan)), addons },
    declarations: {
      objects: args.addons.flatMap(({ objects }) => objects),
      definitions,
      nodeIds: [...plan.nodes.keys()],
    },
    downNodes: [...plan.nodes.values()].filter(remainsDown).map(({ name }) => name),
    timeoutSeconds: spec.waitTimeoutSeconds,
  }));
}

export async function logFindings(findings: readonly Finding[], resource: pulumi.Resource): Promise<void> {
  for (const finding of findings) await pulumi.log.warn(describeFinding(finding), resource);
}

/**
 * Reports health after an `up` in which the Readiness handler did not run. For a cluster that was unreachable, `up`
 * fails here and not in the handler, so that it still records a change of `protect`.
 */
async function reportHealth({ plan }: NodeContext, check: HealthCheck, parent: pulumi.Resource): Promise<void> {
  if (plan.cluster.reachable) return logFindings(plan.findings, parent);
  const { awaitHealth } = await import("../../operations/await-health.ts");
  const warnings = await awaitHealth(check, () => {}).catch(({ message }: Error) => {
    throw createPlainError(message);
  });
  await logFindings(warnings, parent);
}

/** A stopped server's pods count as Ready until its Node does not. */
function needsCheck({ cluster, findings, nodes }: Plan): boolean {
  if (!cluster.reachable) return false;
  const hasStaleReadyStatus = (node: NodePlan): boolean =>
    remainsDown(node) && cluster.nodes.get(node.name)?.ready === "True";
  return (
    !cluster.inventory ||
    findings.some(({ severity }) => severity === "error") ||
    nodes.values().some(hasStaleReadyStatus)
  );
}

/** The last resource: it runs when any server or addon has changed or is unhealthy, and waits until all are healthy. */
export function declareReadiness(
  name: string,
  context: NodeContext,
  args: ReadinessArgs,
  parent: pulumi.Resource,
): DynamicResource {
  const { spec, pki, plan } = context;
  const fingerprintInput = pulumi.jsonStringify([
    args.nodes.apply((nodes) => nodes.map(({ serverId }) => serverId)),
    args.addons.map((addon) => addon.fingerprint),
  ]);
  const [check, runId] = [buildHealthCheck(context, args), plan.network.generation];
  const props: Inputs<ReadinessProps & { run: ReadinessEphemeralInputs; runId: undefined }> = {
    clusterId: pki.id,
    fingerprint: fingerprintInput.apply((text) => hash("sha256", text)),
    runId: undefined,
    run: dropDependencies(
      pulumi
        .all([check, awaitUrn(parent)])
        .apply(([known, urn]) => ({ ...known, force: needsCheck(plan), runId, urn })),
    ),
  };
  // A `destroy --skip-preview` retains only what a protected resource depends on.
  const resource = new DynamicResource("Readiness", name, props, {
    parent,
    dependsOn: args.others,
    ...(spec.protect && { protect: true }),
  });
  if (!pulumi.runtime.isDryRun() && plan.isInitialized) {
    void awaitOutput(pulumi.all([resource.getOutput<string>("runId"), check])).then(
      async ([lastRunId, known] = [] as never) => {
        if (known && lastRunId !== runId) await reportHealth(context, known, parent);
      },
    );
  }
  return resource;
}
