import { filterLocalVolumes, listNodeSpecs, type NodeSpec } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";

export const hasCinderVolumes = (nodeSpec: NodeSpec): boolean =>
  Object.keys(filterLocalVolumes(nodeSpec, true)).length > 0;

export const needsCinder = (spec: Spec): boolean =>
  listNodeSpecs(spec).some((nodeSpec) => nodeSpec.rootVolume || nodeSpec.etcdVolume || hasCinderVolumes(nodeSpec)) ||
  (spec.bastion.enabled && spec.bastion.rootVolume !== undefined);
