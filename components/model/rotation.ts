/**
 * Rotation of keys from generation `a` to `b`. Each server trusts a list of generations, and signs or encrypts with the
 * first. The list goes [a], [a, b], [b, a], [b], one step for each roll. Only the servers' metadata records the
 * progress, so any run resumes it.
 */
import { METADATA_KEYS } from "../contracts/identifiers.ts";
import type { Spec } from "../spec/schema.ts";
import { isClusterInitialized, isControlPlane } from "./node-state.ts";
import type { ObservedCloud, Server } from "./observed-cloud.ts";
import { isRestoring } from "./restore.ts";

export const KEY_KINDS = ["ca", "encryptionKey"] as const;
export type KeyKind = (typeof KEY_KINDS)[number];

/** Generation 0 is the Pki resource's. */
export type Generations = readonly [active: number, ...others: number[]];
export type KeyGenerations = Readonly<Record<KeyKind, Generations>>;

export const ROTATION_PHASES = ["trust", "activate", "retire"] as const;
export type RotationPhase = (typeof ROTATION_PHASES)[number];

export interface Rotation {
  /** What every server has after this run. */
  readonly generations: Generations;
  /** The phase that this run starts or resumes. */
  readonly phase?: RotationPhase;
  /** Whether no server has reached that phase yet. */
  readonly isStarting?: boolean;
  /** Whether a server has the newest of `generations`. */
  readonly isDeployed: boolean;
}

export type Rotations = Readonly<Record<KeyKind, Rotation>>;

export const isInitialGeneration = (generations: Generations): boolean => generations.every((one) => one === 0);

/** What a server records, and what its revision covers. Only control planes have the encryption key. */
export const selectNodeGenerations = (generations: KeyGenerations, isControlPlane: boolean): Partial<KeyGenerations> =>
  Object.fromEntries(
    KEY_KINDS.filter((kind) => (isControlPlane || kind === "ca") && !isInitialGeneration(generations[kind])).map(
      (kind) => [kind, generations[kind]],
    ),
  );

function getPhase([active, other]: Generations): RotationPhase {
  if (other === undefined) return "retire";
  return active < other ? "trust" : "activate";
}

/** Increases with each step of each rotation. */
const getProgress = (generations: Generations): number =>
  Math.max(...generations) * ROTATION_PHASES.length + ROTATION_PHASES.indexOf(getPhase(generations));

/** The lists that these servers have, the most advanced first. */
export function listRecordedGenerations(servers: readonly Pick<Server, "metadata">[], kind: KeyKind): Generations[] {
  const lists = servers.map(
    ({ metadata }): Generations => JSON.parse(metadata[METADATA_KEYS.keys] ?? "{}")[kind] ?? [0],
  );
  return [...new Map(lists.map((list) => [list.join(), list])).values()].sort(
    (a, b) => getProgress(b) - getProgress(a),
  );
}

function advanceGenerations(current: Generations, desired: number): Generations {
  const [active, other] = current;
  if (other === undefined) return desired > active ? [active, desired] : current;
  return active < other ? [other, active] : [active];
}

/** A number that is lower than the servers' starts nothing: a retired key never returns. */
function getRotation(
  { rotation }: Spec,
  kind: KeyKind,
  servers: readonly Pick<Server, "metadata">[],
  canAdvance: boolean,
): Rotation {
  const [latest, outdated] = listRecordedGenerations(servers, kind);
  if (!latest) return { generations: [rotation[kind]], isDeployed: false };
  if (outdated) return { generations: latest, phase: getPhase(latest), isDeployed: true };
  const generations = canAdvance ? advanceGenerations(latest, rotation[kind]) : latest;
  if (generations === latest) return { generations, isDeployed: true };
  const phase = getPhase(generations);
  return { generations, phase, isStarting: true, isDeployed: phase !== "trust" };
}

export function getRotations(spec: Spec, cloud: ObservedCloud): Rotations {
  const canAdvance = isClusterInitialized(cloud) && !isRestoring(spec, cloud);
  return {
    ca: getRotation(spec, "ca", cloud.servers, canAdvance),
    encryptionKey: getRotation(spec, "encryptionKey", cloud.servers.filter(isControlPlane), canAdvance),
  };
}

export const isStartingPhase = (rotation: Rotation, phase: RotationPhase): boolean =>
  rotation.phase === phase && rotation.isStarting === true;

/** The CAs that sign some server's certificate. During `trust` the new one signs none, and a preview may not know it. */
export const listServingGenerations = (generations: Generations): Generations =>
  getPhase(generations) === "trust" ? [generations[0]] : generations;

/** The name of the resource that holds a generation's keys, after the cluster's own. */
export const getKeysResourceSuffix = (kind: KeyKind, generation: number): string => `-${kind}-${generation}`;
