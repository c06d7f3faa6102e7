import { readFileSync } from "node:fs";
import { quote } from "shlex";
import { HOST_LIB_DIRECTORY } from "../contracts/host-paths.ts";

/** An entry of cloud-init's `write_files`. */
export interface NodeFile {
  readonly path: string;
  readonly content: string;
  readonly permissions?: string;
}

export const buildFile = (path: string, content: string): NodeFile => ({ path, content });
export const buildSecretFile = (path: string, content: string): NodeFile => ({ path, content, permissions: "0600" });

const scriptCache = new Map<string, string>();

/** Reads a file of `scripts/` and strips its comments, since every server's user-data is stored in the state. */
export function readScript(name: string): string {
  return scriptCache.getOrInsertComputed(name, () =>
    readFileSync(new URL(`scripts/${name}`, import.meta.url), "utf8")
      .replaceAll("\r\n", "\n")
      .replace(/^ *# .*\n/gm, ""),
  );
}

export const buildScriptFile = (name: string): NodeFile => ({
  path: `${HOST_LIB_DIRECTORY}/${name}`,
  content: readScript(name),
  permissions: "0755",
});

export const joinLines = (items: readonly string[]): string => items.map((line) => `${line}\n`).join("");

/** Variables and arrays for bash to source. */
export const renderShellVariables = (values: Readonly<Record<string, string | readonly string[]>>): string =>
  joinLines(
    Object.entries(values).map(
      ([name, value]) => `${name}=${typeof value === "string" ? quote(value) : `(${value.map(quote).join(" ")})`}`,
    ),
  );

export type UnitSections = Readonly<Record<string, Readonly<Record<string, string | number | readonly string[]>>>>;

/** systemd's format, in which a list repeats its key. Only for project constants: user input goes into other files. */
export const renderUnitSections = (unit: UnitSections): string =>
  joinLines(
    Object.entries(unit).flatMap(([name, values]) => [
      `[${name}]`,
      ...Object.entries(values).flatMap(([key, value]) => [value].flat().map((item) => `${key}=${item}`)),
    ]),
  );

export const buildUnitFile = (name: string, content: UnitSections): NodeFile =>
  buildFile(`/etc/systemd/system/${name}`, renderUnitSections(content));

export const INSTALL_AT_BOOT = { WantedBy: "multi-user.target" } as const;
