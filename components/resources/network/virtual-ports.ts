import { hash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import type { CloudAccess } from "../../clients/openstack/client.ts";
import { UNKNOWN } from "../../contracts/unknown.ts";
import { getPortName, listNodeVips } from "../../model/vips.ts";
import type { VirtualPortsEphemeralInputs, VirtualPortsProps } from "../../provider/handlers/virtual-ports.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import { awaitOutput, type Inputs } from "../../pulumi/outputs.ts";
import { listNodeSpecs } from "../../spec/node-specs.ts";
import type { Spec } from "../../spec/schema.ts";
import type { Network } from "./network.ts";

export interface VirtualPortsArgs {
  readonly spec: Spec;
  readonly clusterId: pulumi.Input<string>;
  readonly cloud: CloudAccess;
  readonly network: Network;
}

/**
 * Updates the VIPs' ports once every node's port exists, and again whenever a VIP's parents change. It awaits the ports
 * without depending on them: `destroy --target-dependents` on one port would otherwise include all that follows this.
 */
export async function declareVirtualPorts(
  name: string,
  args: VirtualPortsArgs,
  parent: pulumi.Resource,
): Promise<DynamicResource[]> {
  const { spec, clusterId, cloud, network } = args;
  const pairs = listNodeSpecs(spec).flatMap((nodeSpec) =>
    listNodeVips(spec, nodeSpec).map((vip) => ({ vip: vip.name, nodeSpec })),
  );
  const declared = [...Map.groupBy(pairs, ({ vip }) => vip)].map(([vip, members]) => ({
    id: network.getVip(vip).port.id,
    name: getPortName(spec, vip),
    parentIds: members.map(({ nodeSpec }) => network.getPort(nodeSpec.id).then(({ id }) => id)),
  }));
  const ports = await awaitOutput(pulumi.output(declared));
  // Outside a preview, an id is unknown only if its port failed or was skipped.
  if (ports ? ports.length === 0 : !pulumi.runtime.isDryRun()) return [];
  const parents = ports?.map(({ id, parentIds }) => [id, parentIds.toSorted()]);
  const props: Inputs<VirtualPortsProps & { run: VirtualPortsEphemeralInputs }> = {
    clusterId,
    fingerprint: parents ? hash("sha256", JSON.stringify(parents)) : UNKNOWN,
    run: pulumi.secret({ cloud, ports: ports ?? [] }) as pulumi.Output<VirtualPortsEphemeralInputs>,
  };
  return [new DynamicResource("VirtualPorts", name, props, { parent })];
}
