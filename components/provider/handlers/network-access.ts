/**
 * Keeps the cluster reachable. The engine deletes rules last, and this resource's previous instance after the rules
 * that depend on it: the only point at which a run can detect that it has blocked its own API access.
 */
import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import { Kubernetes } from "../../clients/kubernetes/client.ts";
import { type CloudAccess, OpenStack } from "../../clients/openstack/client.ts";
import type { NetworkPlan } from "../../plan/types.ts";
import { getSession } from "../session.ts";

export interface NetworkAccessProps {
  readonly clusterId: string;
  /** The CIDRs that may reach the API. */
  readonly sources: readonly string[];
}

export interface NetworkAccessEphemeralInputs extends Pick<NetworkPlan, "associations"> {
  readonly cloud: CloudAccess;
  readonly force: boolean;
}

/** Neutron's agents apply a rule some time after its API has responded. */
const RULE_DELAY_MS = 5000;

export async function update(
  _: NetworkAccessProps,
  __: NetworkAccessProps,
  run: NetworkAccessEphemeralInputs,
): Promise<undefined> {
  const cloud = new OpenStack(run.cloud);
  for (const { floatingIpId, portId } of run.associations) {
    await cloud.call("network", "PUT", `/floatingips/${floatingIpId}`, { floatingip: { port_id: portId } });
  }
}

export async function create(props: NetworkAccessProps, run: NetworkAccessEphemeralInputs): Promise<{ id: string }> {
  await update(props, props, run);
  return { id: props.clusterId };
}

export async function remove({ clusterId, sources }: NetworkAccessProps): Promise<void> {
  const { access, apiSources = [] } = getSession(clusterId).program ?? {};
  const removed = sources.filter((source) => !apiSources.includes(source));
  if (!access || removed.length === 0) return;
  await sleep(RULE_DELAY_MS);
  // A new client has a new connection. An established one outlives its rule.
  const probe = () =>
    new Kubernetes(access).stream("/version", { timeout: 5000 }).then((response) => response.resume());
  await pRetry(probe, { retries: 2, factor: 1 }).catch((error: Error) => {
    throw new Error(
      `This machine cannot reach the API at ${access.server} now that api.allowedCidrs lacks ${removed.join(", ")} ` +
        `(${error.message}). The change is applied. Put that back and run \`pulumi up\`, or run it from an allowed address.`,
    );
  });
}
