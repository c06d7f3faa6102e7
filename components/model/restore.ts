import { hash } from "node:crypto";
import { RESTORED_TAG_PREFIX } from "../contracts/identifiers.ts";
import type { Spec } from "../spec/schema.ts";
import type { ObservedCloud } from "./observed-cloud.ts";

export const listPortTags = ({ ports }: ObservedCloud): string[] => ports.flatMap(({ tags }) => tags);

export const getRestoredTag = (backup: string): string => RESTORED_TAG_PREFIX + hash("sha256", backup).slice(0, 16);

/** A restore happens once. The setting may remain afterwards, and has no effect. */
export const isRestoring = ({ restore }: Spec, cloud: ObservedCloud): boolean =>
  restore !== undefined && !listPortTags(cloud).includes(getRestoredTag(restore));
