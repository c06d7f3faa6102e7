import { METADATA_KEYS } from "../contracts/identifiers.ts";
import { createsServer, type NodePlan, type Plan } from "./types.ts";

/** Starts each line of a change that loses a server or data. A preview's JSON has no other field to carry that. */
export const DESTRUCTIVE_MARKER = "! ";

const MAX_NAMES_SHOWN = 6;

const ACTION_DESCRIPTIONS = {
  add: "add",
  repair: "replace at once",
  roll: "roll, each drained first",
  surge: "roll, the new server joining first",
} as const;

export function formatNames(names: readonly string[]): string {
  const more = names.length > MAX_NAMES_SHOWN ? ` and ${names.length - MAX_NAMES_SHOWN} more` : "";
  return names.slice(0, MAX_NAMES_SHOWN).join(", ") + more;
}

function formatChange(verb: string, names: readonly string[], reason?: string, noun = "node"): string {
  const count = names.length === 1 ? `1 ${noun}` : `${names.length} ${noun}s`;
  return `${count} to ${verb}${reason ? ` (${reason})` : ""}: ${formatNames(names)}`;
}

const formatNodeLabel = ({ nodeSpec, current }: NodePlan): string =>
  current ? `${current.name} (${nodeSpec.id})` : nodeSpec.id;

/** The plan in a few lines, with the destructive changes first. Empty when no node changes. */
export function describePlan({ nodes, removed, removedVolumes, notes, restoring }: Plan): string[] {
  const removedLabels = removed.map(({ name, metadata }) => `${name} (${metadata[METADATA_KEYS.nodeId]})`);
  const groups = [
    ...Map.groupBy([...nodes.values()].filter(createsServer), (node) => `${node.action} ${node.reason}`).values(),
  ];
  const formatAction = (action: keyof typeof ACTION_DESCRIPTIONS): string[] =>
    groups
      .filter(([first]) => first?.action === action)
      .map((group) => formatChange(ACTION_DESCRIPTIONS[action], group.map(formatNodeLabel), group[0]?.reason));
  const restore = restoring ? ["The cluster is restored from its backup. Every later write is lost."] : [];
  const volumeLabels = removedVolumes.map(({ nodeId, path }) => `${path} of ${nodeId}`);
  const volumeDeletions = volumeLabels.length > 0 ? [formatChange("delete", volumeLabels, undefined, "volume")] : [];
  const destructive = [
    ...restore,
    ...volumeDeletions,
    ...(removedLabels.length > 0 ? [formatChange("drain and remove", removedLabels)] : []),
    ...(["surge", "roll", "repair"] as const).flatMap(formatAction),
  ];
  return [...destructive.map((line) => DESTRUCTIVE_MARKER + line), ...formatAction("add"), ...notes];
}
