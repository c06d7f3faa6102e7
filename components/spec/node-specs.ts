import { getRuntimeLabel } from "../contracts/identifiers.ts";
import { CONTROL_PLANE_TAINT } from "../contracts/kubernetes.ts";
import { CONTROL_PLANE } from "./nodes.ts";
import type { Spec } from "./schema.ts";

type Pool = Spec["minionPools"][string];
export type Taint = Pool["taints"][number];
export type LocalVolumes = Pool["localVolumes"];

/** The desired state of one node. Its id and address are stable across server replacements. */
export interface NodeSpec
  extends Pick<
    Pool,
    | "floatingIps"
    | "labels"
    | "taints"
    | "metadata"
    | "cloudInit"
    | "localVolumes"
    | "rootVolume"
    | "serverGroup"
    | "sysctls"
    | "securityGroups"
    | "additionalNetworks"
    | "runtimeHandlers"
  > {
  /** `POOL-INDEX`. */
  readonly id: string;
  readonly pool: string;
  readonly index: number;
  readonly isControlPlane: boolean;
  readonly image: string;
  readonly flavor: string;
  readonly zone: string | undefined;
  /** The kubelet's. */
  readonly kubernetesVersion: string;
  readonly etcdVolume: Spec["controlPlane"]["etcd"]["volume"];
}

export function listNodeIndexes({ count, skipIndexes }: Pick<Pool, "count" | "skipIndexes">): number[] {
  const skipped = new Set(skipIndexes);
  return [...Array(count + skipped.size).keys()].filter((index) => !skipped.has(index)).slice(0, count);
}

export function getNodeSpec(spec: Spec, pool: string, index: number): NodeSpec {
  const minions = pool === CONTROL_PLANE ? undefined : spec.minionPools[pool];
  const {
    image = spec.image,
    flavor = spec.flavor,
    floatingIps,
    labels,
    metadata,
    cloudInit,
    rootVolume,
    serverGroup,
    availabilityZones,
    sysctls,
    securityGroups,
  } = minions ?? spec.controlPlane;
  const overrides = minions?.nodes[index];
  const runtimeHandlers = minions?.runtimeHandlers ?? {};
  const runtimeLabels = Object.keys(runtimeHandlers).map((name) => [getRuntimeLabel(name), "true"]);
  return {
    id: `${pool}-${index}`,
    pool,
    index,
    isControlPlane: !minions,
    image,
    flavor,
    floatingIps,
    metadata,
    cloudInit,
    rootVolume,
    serverGroup,
    zone: availabilityZones[index % availabilityZones.length],
    kubernetesVersion: minions?.kubernetesVersion ?? spec.kubernetesVersion,
    etcdVolume: minions ? undefined : spec.controlPlane.etcd.volume,
    sysctls,
    securityGroups,
    additionalNetworks: minions?.additionalNetworks ?? [],
    runtimeHandlers,
    labels: { ...labels, ...overrides?.labels, ...Object.fromEntries(runtimeLabels) },
    taints: minions?.taints ?? [CONTROL_PLANE_TAINT],
    localVolumes: { ...minions?.localVolumes, ...overrides?.localVolumes },
  };
}

export function listPoolNodeSpecs(spec: Spec, pool: string): NodeSpec[] {
  const indexes = listNodeIndexes(spec.minionPools[pool] ?? { count: spec.controlPlane.count, skipIndexes: [] });
  return indexes.map((index) => getNodeSpec(spec, pool, index));
}

/** Every node spec, the control plane's first. */
export const listNodeSpecs = (spec: Spec): NodeSpec[] =>
  [CONTROL_PLANE, ...Object.keys(spec.minionPools)].flatMap((pool) => listPoolNodeSpecs(spec, pool));

/** A node's local volumes that are on Cinder, or those that are not. */
export const filterLocalVolumes = ({ localVolumes }: NodeSpec, cinder: boolean): LocalVolumes =>
  Object.fromEntries(Object.entries(localVolumes).filter(([, volume]) => volume.cinder === cinder));

/** Whether pods with no toleration can be scheduled on the node. */
export const isSchedulableByDefault = ({ taints }: Pick<NodeSpec, "taints">): boolean =>
  taints.every(({ effect }) => effect === "PreferNoSchedule");

/** The settings key of a node's pool. */
export const getPoolSettingsKey = (nodeSpec: NodeSpec): string =>
  nodeSpec.isControlPlane ? "controlPlane" : `minionPools.${nodeSpec.pool}`;
