import type { Spec } from "./schema.ts";
import { SOFTWARE, SOFTWARE_NAMES, type SoftwareName } from "./upstream.ts";

export type SoftwareVersions = Readonly<Record<SoftwareName, string>>;

/** The versions that `software` sets, and for the others `defaults`, or else the pinned ones. */
export const getSoftwareVersions = ({ software }: Spec, defaults?: Partial<SoftwareVersions>): SoftwareVersions =>
  Object.fromEntries(
    SOFTWARE_NAMES.map((name) => [name, software[name]?.version ?? defaults?.[name] ?? SOFTWARE[name].pinned.version]),
  ) as SoftwareVersions;
