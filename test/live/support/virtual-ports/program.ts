/** A cluster's network and its nodes' ports, with no server. With SKIP_UPDATE, the VIPs' ports are not updated. */
import * as pulumi from "@pulumi/pulumi";
import { getResourceDescription } from "../../../../components/contracts/identifiers.ts";
import { discoverPlanInput } from "../../../../components/discovery/index.ts";
import { makePlan } from "../../../../components/plan/plan.ts";
import { getCloudAccess } from "../../../../components/pulumi/cloud-access.ts";
import { DynamicProvider } from "../../../../components/pulumi/dynamic-resource.ts";
import { Network } from "../../../../components/resources/network/network.ts";
import { declareVirtualPorts } from "../../../../components/resources/network/virtual-ports.ts";
import { buildSpec } from "../../../quick/support/settings.ts";

const spec = buildSpec(JSON.parse(process.env.SETTINGS));
const clusterId = "0123456789abcdef";
const providers = [new DynamicProvider("cluster", undefined)];
const parent = new pulumi.ComponentResource("test:index:Cluster", "cluster", {}, { providers });
const cloud = await getCloudAccess(parent);
const input = await discoverPlanInput(spec, cloud, Promise.resolve(undefined));
// No server is created, so Nova's quotas do not apply.
const plan = makePlan({ ...input, cloud: { ...input.cloud, quotas: {} } });

const description = pulumi.output(getResourceDescription(clusterId));
const network = new Network(
  "cluster",
  { spec, placement: plan.placement, plan: plan.network, description, access: [], isInitialized: false },
  { parent },
);
for (const { nodeSpec, address } of plan.nodes.values()) {
  const port = {
    owner: nodeSpec.id,
    groups: ["base"],
    address,
    allowedAddresses: network.listAllowedAddresses(nodeSpec),
    floating: false,
  };
  network.createPort(nodeSpec.id, port, parent);
}
if (!process.env.SKIP_UPDATE) await declareVirtualPorts("cluster", { spec, clusterId, cloud, network }, parent);
