import { METADATA_KEYS } from "../contracts/identifiers.ts";
import type { ObservedCloud } from "../model/observed-cloud.ts";
import { hashSettings } from "../model/revision.ts";
import type { ValidationError } from "../spec/errors.ts";
import type { Spec } from "../spec/schema.ts";
import { resolveImageAndFlavor } from "./names.ts";
import type { BastionPlan } from "./types.ts";

export const BASTION = "bastion";

/** The bastion is stateless, so a change replaces it immediately. */
export function planBastion(
  spec: Spec,
  cloud: ObservedCloud,
  { secret, generateSuffix }: { secret: string; generateSuffix: () => string },
  errors: ValidationError[],
): BastionPlan | undefined {
  const { enabled, image = spec.image, flavor = spec.flavor, rootVolume } = spec.bastion;
  if (!enabled) return undefined;
  const { allowedCidrs: _, ...ssh } = spec.ssh;
  const revision = hashSettings({ image, flavor, rootVolume, ssh }, secret);
  const current = cloud.bastion;
  const isUsable = current?.status !== "ERROR" && cloud.ports.some(({ serverId }) => serverId === current?.id);
  const isCurrent = current?.metadata[METADATA_KEYS.revision] === revision && !spec.replaceNodes.includes(current.id);
  const kept = isUsable && isCurrent ? current : undefined;
  const machine = kept ?? resolveImageAndFlavor(spec, BASTION, { image, flavor, rootVolume }, cloud, errors);
  return {
    current,
    imageId: machine.imageId,
    flavorId: machine.flavorId,
    stackMetadata: {
      [METADATA_KEYS.revision]: revision,
      [METADATA_KEYS.nameSuffix]: kept?.metadata[METADATA_KEYS.nameSuffix] ?? generateSuffix(),
    },
  };
}
