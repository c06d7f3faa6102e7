import * as openstack from "@pulumi/openstack";
import type * as pulumi from "@pulumi/pulumi";
import { getResourceDescription, METADATA_KEYS } from "../../contracts/identifiers.ts";
import type { CinderVolume } from "../../model/observed-cloud.ts";
import { getPortName } from "../../model/vips.ts";
import type { NodePlan } from "../../plan/types.ts";
import type { VolumeProps } from "../../provider/handlers/volume.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import type { Inputs } from "../../pulumi/outputs.ts";
import { INIT_ERROR, PLUGIN_OPTIONS } from "../../pulumi/plugin.ts";
import { filterLocalVolumes } from "../../spec/node-specs.ts";
import type { NodeContext } from "./context.ts";
import { verifyNotReplaced } from "./engine-flags.ts";

/** Declares a node's Cinder volumes. Returns their ids by mount path. */
export async function createVolumes(
  name: string,
  { spec, pki, access, scheduler, plan }: NodeContext,
  { nodeSpec, volumeZone }: NodePlan,
  parent: pulumi.Resource,
): Promise<Record<string, pulumi.Output<string>>> {
  const volumes = Object.entries(filterLocalVolumes(nodeSpec, true)).map(
    async ([key, { path, sizeGiB, volumeType }]) => {
      const isThisVolume = (cinderVolume: CinderVolume): boolean =>
        cinderVolume.nodeId === nodeSpec.id && cinderVolume.path === path;
      const replaceOnChanges = plan.failedVolumes.some(isThisVolume) ? [INIT_ERROR] : [];
      const volume = new openstack.blockstorage.Volume(
        `${name}-${path}`,
        {
          name: `${getPortName(spec, nodeSpec.id)}-${key}`,
          description: pki.id.apply(getResourceDescription),
          size: sizeGiB,
          volumeType,
          availabilityZone: volumeZone,
          enableOnlineResize: true,
          metadata: {
            [METADATA_KEYS.cluster]: pki.id,
            [METADATA_KEYS.nodeId]: nodeSpec.id,
            [METADATA_KEYS.path]: path,
          },
        },
        // A change of these would replace it. Nova adds metadata of its own to an attached volume.
        { parent, ...PLUGIN_OPTIONS, ignoreChanges: ["volumeType", "availabilityZone", "metadata"], replaceOnChanges },
      );
      const bound = plan.boundVolumes.find(isThisVolume);
      if (bound) await verifyNotReplaced(volume, bound.id, `the bound volume at ${path} of ${nodeSpec.id}`);
      const props: Inputs<VolumeProps & { run: { force: boolean } }> = {
        run: volume.id.apply((id) => ({ force: plan.cluster.reachable && !plan.cluster.volumeCounts.has(id) })),
        clusterId: pki.id,
        access,
        volumeId: volume.id,
        slot: nodeSpec.id,
        name: key,
        path,
        sizeGiB,
        ...(plan.discardedIds.length > 0 && { discardsData: volume.id.apply((id) => plan.discardedIds.includes(id)) }),
        ...(spec.restore && { restore: spec.restore }),
      };
      const dependsOn = scheduler.bootstrap.promise;
      new DynamicResource("Disk", `${name}-${path}`, props, {
        parent,
        dependsOn,
        deletedWith: pki,
        replaceOnChanges: ["volumeId"],
      });
      return [path, volume.id];
    },
  );
  return Object.fromEntries(await Promise.all(volumes));
}
