import deepmerge from "deepmerge";
import type { KubeletSettings } from "../spec/kubelet.ts";
import type { NodeSpec } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";
import type { Flavor } from "./observed-cloud.ts";

export type FlavorSize = Pick<Flavor, "cores" | "ramMiB">;

/** Maps are merged, and a later list replaces an earlier one. */
const mergeLayers = <T extends object>(...layers: T[]): T =>
  deepmerge.all<T>(layers, { arrayMerge: (_, later) => later });

/** What the user set for a node: its pool's settings over the cluster's. */
export const getKubeletSettings = (spec: Spec, { pool }: NodeSpec): KubeletSettings =>
  mergeLayers(spec.kubelet, (spec.minionPools[pool] ?? spec.controlPlane).kubelet);

/** These are in no revision, so that a new default replaces no server. */
function buildDefaultConfig({ cores, ramMiB }: FlavorSize): object {
  const scaleMemory = (baseMiB: number, share: number, maxMiB: number): string =>
    `${Math.min(maxMiB, baseMiB + Math.round(Math.max(0, ramMiB - 1024) * share))}Mi`;
  return {
    kubeReserved: { cpu: `${40 + 10 * cores}m`, memory: scaleMemory(256, 0.04, 8192) },
    systemReserved: { memory: scaleMemory(0, 0.02, 2048) },
    evictionHard: { "memory.available": scaleMemory(100, 0.01, 1024) },
    // Otherwise the one threshold above would switch off those for disks and inodes.
    mergeDefaultEvictionSettings: true,
    // unattended-upgrades limits logind's delay of a shutdown to 30 s.
    shutdownGracePeriod: "30s",
    shutdownGracePeriodCriticalPods: "10s",
    podPidsLimit: 16_384,
  };
}

/** The fields that a node sets over the cluster's KubeletConfiguration. */
export function buildKubeletConfig(spec: Spec, nodeSpec: NodeSpec, flavor: FlavorSize): object {
  const { config } = getKubeletSettings(spec, nodeSpec);
  // The kubelet rejects priorities beside the two periods, and a critical period that exceeds the whole one.
  const setsShutdown = Boolean(config.shutdownGracePeriod ?? config.shutdownGracePeriodByPodPriority);
  return mergeLayers<object>(
    buildDefaultConfig(flavor),
    setsShutdown ? { shutdownGracePeriod: "0s", shutdownGracePeriodCriticalPods: "0s" } : {},
    // It allows no parallel pulls with serial ones.
    config.serializeImagePulls ? { maxParallelImagePulls: 1 } : {},
    Object.keys(spec.featureGates).length > 0 ? { featureGates: spec.featureGates } : {},
    config,
  );
}
