import { KEY_KINDS, ROTATION_PHASES, type Rotations } from "../model/rotation.ts";

const PHASE_DESCRIPTIONS = {
  trust: "trusts the new keys",
  activate: "switches to the new keys",
  retire: "drops the old keys",
} as const;

/** One line for each rotation that this run advances. */
export const describeRotations = (rotations: Rotations): string[] =>
  KEY_KINDS.flatMap((kind) => {
    const { phase } = rotations[kind];
    if (!phase) return [];
    const step = `phase ${ROTATION_PHASES.indexOf(phase) + 1} of ${ROTATION_PHASES.length}`;
    const handOut = kind === "ca" ? "hand out the new `kubeconfig` output and " : "";
    const next = phase === "retire" ? "" : ` Afterwards, ${handOut}run \`pulumi up\` again for the next phase.`;
    return `rotation.${kind}: this run is ${step}, and ${PHASE_DESCRIPTIONS[phase]}.${next}`;
  });
