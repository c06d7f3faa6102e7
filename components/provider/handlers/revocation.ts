/** Ends the cluster's trust in the administrators' and the CAs' earlier generations, also after a restore. */
import { type KubeAccess, Kubernetes } from "../../clients/kubernetes/client.ts";
import { retryApiCall } from "../../clients/polling.ts";
import { bindAdministrators, resetAggregationTrust } from "../../operations/rotation.ts";

export interface RevocationProps {
  readonly clusterId: string;
  readonly adminGeneration: number;
  readonly caGenerations: readonly number[];
  /** The backup's name. Its snapshot has the bindings and the trust of its own time. */
  readonly restore?: string;
}

export interface RevocationEphemeralInputs {
  readonly access: KubeAccess;
}

export async function update(
  _: RevocationProps,
  { clusterId, adminGeneration, caGenerations }: RevocationProps,
  { access }: RevocationEphemeralInputs,
): Promise<undefined> {
  const kube = new Kubernetes(access);
  await retryApiCall(access.server, "the revocation of earlier credentials", async () => {
    await bindAdministrators(kube, clusterId, adminGeneration);
    if (caGenerations.length === 1) await resetAggregationTrust(kube);
  });
}

export async function create(props: RevocationProps, run: RevocationEphemeralInputs): Promise<{ id: string }> {
  await update(props, props, run);
  return { id: props.clusterId };
}
