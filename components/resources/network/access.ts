import * as pulumi from "@pulumi/pulumi";
import type { CloudAccess } from "../../clients/openstack/client.ts";
import type { NetworkPlan } from "../../plan/types.ts";
import type { NetworkAccessEphemeralInputs, NetworkAccessProps } from "../../provider/handlers/network-access.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import type { Inputs } from "../../pulumi/outputs.ts";
import type { Pki } from "../dynamic/pki.ts";

export interface NetworkAccessArgs {
  readonly pki: Pki;
  readonly cloud: CloudAccess;
  readonly plan: NetworkPlan;
  readonly sources: readonly string[];
}

export function declareNetworkAccess(name: string, args: NetworkAccessArgs, parent: pulumi.Resource): DynamicResource {
  const { pki, cloud, plan, sources } = args;
  const run: NetworkAccessEphemeralInputs = {
    cloud,
    associations: plan.associations,
    force: plan.associations.length > 0,
  };
  const props: Inputs<NetworkAccessProps & { run: NetworkAccessEphemeralInputs }> = {
    clusterId: pki.id,
    sources: sources.toSorted(),
    run: pulumi.secret(run) as pulumi.Output<NetworkAccessEphemeralInputs>,
  };
  return new DynamicResource("NetworkAccess", name, props, { parent, replaceOnChanges: ["sources"] });
}
