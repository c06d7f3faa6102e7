import * as openstack from "@pulumi/openstack";
import * as pulumi from "@pulumi/pulumi";
import { renderUserData } from "../../cloud-init/parts.ts";
import { METADATA_KEYS } from "../../contracts/identifiers.ts";
import { API_VIP_NAME } from "../../model/vips.ts";
import { hashCaCertificate } from "../../pki/cluster-keys.ts";
import { createsServer, type NodePlan } from "../../plan/types.ts";
import { PLUGIN_OPTIONS } from "../../pulumi/plugin.ts";
import type { NodeSpec } from "../../spec/node-specs.ts";
import type { AdditionalPort, Attachment } from "../network/network.ts";
import type { NodeContext } from "./context.ts";

export interface ServerArgs {
  readonly node: NodePlan;
  readonly nodeName: pulumi.Output<string>;
  readonly attachment: Attachment;
  readonly interfaces: readonly AdditionalPort[];
  readonly token: pulumi.Output<string>;
  readonly serverGroupId?: pulumi.Input<string> | undefined;
  readonly volumeIds: Readonly<Record<string, pulumi.Output<string>>>;
  readonly bootKey: pulumi.Output<string> | undefined;
}

/** Only the plan replaces a server, by generating a new name suffix. */
export const SERVER_OPTIONS: pulumi.CustomResourceOptions = {
  ...PLUGIN_OPTIONS,
  // These are read when a server is created. Applying a later change would rebuild or resize it with no drain.
  ignoreChanges: [
    "userData",
    "imageId",
    "flavorId",
    "keyPair",
    "schedulerHints",
    "configDrive",
    "networks",
    "blockDevices",
    "forceDelete",
  ],
  replaceOnChanges: [`metadata.${METADATA_KEYS.nameSuffix}`],
};

const BLANK_VOLUME = { sourceType: "blank", destinationType: "volume", bootIndex: -1, deleteOnTermination: true };

/** The root disk and etcd's volume are deleted with the server. The volumes in `volumeIds` are retained. */
export function buildBootArgs(
  imageId: string,
  root: NodeSpec["rootVolume"],
  volumeIds: readonly pulumi.Input<string>[],
  etcd?: NodeSpec["etcdVolume"],
): Pick<openstack.compute.InstanceArgs, "imageId" | "blockDevices"> {
  if (!root && !etcd && volumeIds.length === 0) return { imageId };
  const destination = root
    ? { destinationType: "volume", volumeSize: root.sizeGiB, volumeType: root.volumeType }
    : { destinationType: "local" };
  const blockDevices = [
    { sourceType: "image", uuid: imageId, bootIndex: 0, deleteOnTermination: true, ...destination },
    ...volumeIds.map((uuid) => ({ sourceType: "volume", destinationType: "volume", uuid, bootIndex: -1 })),
    ...(etcd ? [{ ...BLANK_VOLUME, volumeSize: etcd.sizeGiB, volumeType: etcd.volumeType }] : []),
  ];
  return { ...(!root && { imageId }), blockDevices };
}

export function createServer(
  name: string,
  context: NodeContext,
  args: ServerArgs,
  opts: pulumi.CustomResourceOptions,
): openstack.compute.Instance {
  const { spec, keys, network } = context;
  const { node, nodeName, attachment, interfaces, token, serverGroupId, volumeIds, bootKey } = args;
  const values = pulumi.output({
    name: nodeName,
    address: attachment.fixedAddress,
    apiAddress: network.getVip(API_VIP_NAME).fixedAddress,
    mtu: network.mtu,
    volumeIds,
    bootKey,
    token,
    caCertificate: keys.caBundle,
    caCertHash: keys.caBundle.apply(hashCaCertificate),
    interfaces: interfaces.map(({ settings }) => settings),
  });
  return new openstack.compute.Instance(
    name,
    {
      name: nodeName,
      ...buildBootArgs(node.imageId, node.nodeSpec.rootVolume, Object.values(volumeIds), node.nodeSpec.etcdVolume),
      // The provider would replace a server that its operator has moved to another zone.
      availabilityZone: createsServer(node) ? node.nodeSpec.zone : undefined,
      flavorId: node.flavorId,
      networks: [attachment, ...interfaces].map(({ port }) => ({ port: port.id })),
      ...(spec.ssh.keyPair && { keyPair: spec.ssh.keyPair }),
      ...(serverGroupId && { schedulerHints: [{ group: serverGroupId }] }),
      configDrive: true,
      // A soft-deleted server would keep the port and volumes that its successor needs.
      forceDelete: true,
      metadata: { ...node.nodeSpec.metadata, ...node.stackMetadata },
      userData: pulumi.secret(
        values.apply((known) => renderUserData({ spec, nodeSpec: node.nodeSpec, flavor: node.flavor, ...known })),
      ),
    },
    pulumi.mergeOptions(opts, { ...SERVER_OPTIONS, dependsOn: network.routerInterface }),
  );
}
