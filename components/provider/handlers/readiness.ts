import * as pulumi from "@pulumi/pulumi";
import { awaitHealth, type HealthCheck } from "../../operations/await-health.ts";
import { describeFinding } from "../../plan/health/types.ts";
import { getResource, showStatus } from "../progress.ts";
import { getSession } from "../session.ts";

export interface ReadinessProps {
  readonly clusterId: string;
  /** Changes with any server or addon, which triggers the health check again. */
  readonly fingerprint: string;
}

export interface ReadinessEphemeralInputs extends HealthCheck {
  readonly force: boolean;
  readonly runId: string;
  readonly urn: string;
}

/** The program uses `runId` to detect whether this handler ran in the current run. */
type Outputs = Pick<ReadinessEphemeralInputs, "runId">;

export async function update(
  _: ReadinessProps,
  { clusterId }: ReadinessProps,
  run: ReadinessEphemeralInputs,
): Promise<Outputs> {
  await getSession(clusterId).runWithFailFast("the system pods", async () => {
    const warnings = await awaitHealth(run, (status) => {
      getSession(clusterId).abortIfFailed();
      showStatus(run.urn, status);
    });
    showStatus(run.urn, "Ready");
    for (const warning of warnings) await pulumi.log.warn(describeFinding(warning), getResource(run.urn));
  });
  return { runId: run.runId };
}

export async function create(
  props: ReadinessProps,
  run: ReadinessEphemeralInputs,
): Promise<{ id: string; outs: Outputs }> {
  return { id: props.clusterId, outs: await update(props, props, run) };
}
