import * as openstack from "@pulumi/openstack";
import * as pulumi from "@pulumi/pulumi";
import { buildCloudConfigPart } from "../../cloud-init/archive.ts";
import { buildSshConfig } from "../../cloud-init/parts.ts";
import { METADATA_KEYS } from "../../contracts/identifiers.ts";
import { getPortName } from "../../model/vips.ts";
import { BASTION } from "../../plan/bastion.ts";
import type { BastionPlan } from "../../plan/types.ts";
import type { NodeContext } from "./context.ts";
import { buildBootArgs, SERVER_OPTIONS } from "./server.ts";

/** An SSH jump host with an unmodified image. It stores no cluster data or credentials. */
export class Bastion extends pulumi.ComponentResource {
  readonly address: pulumi.Output<string>;
  readonly server: pulumi.CustomResource;

  constructor(
    name: string,
    { spec, network, pki, scheduler }: NodeContext,
    plan: BastionPlan,
    opts: pulumi.ComponentResourceOptions,
  ) {
    super("openstack-k8s:index:Bastion", name, {}, opts);
    const { port, address } = network.createPort(
      name,
      { owner: BASTION, groups: [BASTION], floating: spec.network.floatingIps },
      this,
    );
    // The Preparation resource releases the port from a soft-deleted predecessor.
    const dependsOn = scheduler.preparation.promise.then(() => network.routerInterface);
    this.server = new openstack.compute.Instance(
      name,
      {
        name: getPortName(spec, BASTION),
        ...buildBootArgs(plan.imageId, spec.bastion.rootVolume, []),
        flavorId: plan.flavorId,
        networks: [{ port: port.id }],
        ...(spec.ssh.keyPair && { keyPair: spec.ssh.keyPair }),
        configDrive: true,
        forceDelete: true,
        metadata: { ...plan.stackMetadata, [METADATA_KEYS.cluster]: pki.id },
        userData: buildCloudConfigPart("login", buildSshConfig(spec)).content,
      },
      { parent: this, ...SERVER_OPTIONS, dependsOn, deleteBeforeReplace: true },
    );
    this.address = pulumi.all([address, this.server.id]).apply(([known]) => known);
    this.registerOutputs();
  }
}
