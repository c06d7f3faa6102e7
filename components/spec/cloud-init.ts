/** A user's cloud-init part, validated by the rules of cloud-init and of its YAML parser. */

import { parseDocument } from "yaml";
import { z } from "zod";
import { isMap } from "../util/objects.ts";
import { YAML_UNSAFE_CHARACTER } from "../util/yaml.ts";

/** The prefix of a user's part, and the MIME type that cloud-init expects for it. */
export const PART_TYPES = {
  "#cloud-config": "text/cloud-config",
  "#cloud-boothook": "text/cloud-boothook",
  "#!": "text/x-shellscript",
} as const;

export type CloudConfig = Readonly<Record<string, unknown>>;

function parseYaml(part: string): unknown {
  const document = parseDocument(part, { version: "1.1", uniqueKeys: false, logLevel: "error" });
  const [error] = [...document.errors, ...document.warnings.filter(({ code }) => code === "TAG_RESOLVE_FAILED")];
  if (error) throw error;
  return document.toJS({ maxAliasCount: -1 });
}

const parsedConfigs = new Map<string, CloudConfig>();

/** The keys of a valid part. A script or boothook has none. */
export const parseCloudConfig = (part: string): CloudConfig =>
  part.startsWith("#cloud-config")
    ? parsedConfigs.getOrInsertComputed(part, () => (parseYaml(part) ?? {}) as CloudConfig)
    : {};

export const getListValue = (config: CloudConfig, key: string): readonly unknown[] =>
  Array.isArray(config[key]) ? config[key] : [];

const isArgumentList = (value: unknown): boolean =>
  Array.isArray(value) && value.every((argument) => !isMap(argument) && !Array.isArray(argument));

const isCommand = (value: unknown): boolean => value === null || typeof value === "string" || isArgumentList(value);

function isFileEntry(value: unknown): boolean {
  if (!isMap(value) || typeof value.path !== "string" || !value.path) return false;
  const content = value.content ?? "";
  return typeof content === "string" || content instanceof Uint8Array;
}

const COMMAND_HINT = 'a string or a list of arguments. Quote a command that contains ": " or is a bare true or false';

/** One invalid entry makes cloud-init skip the rest of its list, or all of it. */
const LIST_RULES: Readonly<Record<string, readonly [isValid: (entry: unknown) => boolean, hint: string]>> = {
  runcmd: [isCommand, COMMAND_HINT],
  bootcmd: [isCommand, COMMAND_HINT],
  write_files: [isFileEntry, "a map with a path, and with a string as its content"],
  mounts: [isArgumentList, "a list of fstab fields, such as [LABEL=data, /mnt/data]"],
};

function* validateLists(config: CloudConfig): Iterable<string> {
  for (const [key, [isValid, hint]] of Object.entries(LIST_RULES)) {
    if (key in config && !Array.isArray(config[key])) yield `Make its ${key} a list, or remove that key.`;
    const index = getListValue(config, key).findIndex((entry) => !isValid(entry));
    if (index >= 0) yield `Make its ${key}[${index}] ${hint}.`;
  }
}

const isMergerName = (name: unknown): boolean => typeof name === "string" && /^(m_)?(list|dict|str)$/.test(name);

function isMergeRule(rule: unknown): boolean {
  if (typeof rule === "string") {
    const mergers = rule.split("+").map((merger) => merger.trim().toLowerCase());
    return mergers.every((merger) => !merger || isMergerName(/^(\w+)\(.*\)$/.exec(merger)?.[1]));
  }
  const isMerger = (merger: unknown): boolean =>
    isMap(merger)
      ? isMergerName(merger.name) && (Array.isArray(merger.settings) || typeof merger.settings === "string")
      : Array.isArray(merger) && isMergerName(merger[0]);
  return Array.isArray(rule) && rule.every(isMerger);
}

export const MERGE_KEYS = ["merge_how", "merge_type"] as const;

/** In minutes. It is NaN for a value that cloud-init rejects. */
export const getRebootDelay = ({ delay = "now" }: CloudConfig): number =>
  delay === "now" ? 0 : Number(/^\+?\d+$/.exec(String(delay))?.[0]);

function* validatePowerState({ power_state: state }: CloudConfig): Iterable<string> {
  if (state === undefined || state === null) return;
  if (!isMap(state) || (state.mode !== "reboot" && state.condition !== false)) {
    yield "Set its power_state.mode to reboot, or remove power_state: a server that is powered off cannot join.";
    return;
  }
  if (Number.isNaN(getRebootDelay(state))) yield "Set its power_state.delay to now or to a number of minutes.";
  const { condition = true } = state;
  if (typeof condition !== "boolean" && (condition === null || !isCommand(condition))) {
    yield "Set its power_state.condition to true, false or a command.";
  }
}

const MODULE_LIST_REASON = "it replaces the image's module list, which the node's boot depends on";

const UNSUPPORTED_KEYS: Readonly<Record<string, string>> = {
  cloud_init_modules: MODULE_LIST_REASON,
  cloud_config_modules: MODULE_LIST_REASON,
  cloud_final_modules: MODULE_LIST_REASON,
  "launch-index": "each server is created alone, so its launch index is always 0",
};

function* validateCloudConfig(part: string): Iterable<string> {
  const unsafe = YAML_UNSAFE_CHARACTER.exec(part);
  if (unsafe) {
    const code = unsafe[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
    const line = part.slice(0, unsafe.index).split("\n").length;
    yield `Remove the character U+${code} from its line ${line}, or write it as \\u${code} in double quotes.`;
    return;
  }
  let config: unknown;
  try {
    config = parseYaml(part) ?? {};
  } catch (error) {
    // The further lines quote the part, which may contain secrets.
    yield `Fix its YAML: ${(error as Error).message.split(/:?\n/)[0]}.`;
    return;
  }
  if (!isMap(config)) {
    yield "Put a YAML map after #cloud-config.";
    return;
  }
  yield* validateLists(config);
  yield* validatePowerState(config);
  for (const key of MERGE_KEYS) {
    if (!isMergeRule(config[key] ?? ""))
      yield `Write its ${key} like list(append)+dict(no_replace,recurse_list)+str().`;
  }
  for (const [key, reason] of Object.entries(UNSUPPORTED_KEYS)) {
    if (key in config) yield `Remove its ${key}: ${reason}.`;
  }
}

function* validatePart(part: string): Iterable<string> {
  if (part.startsWith("#cloud-config")) {
    yield* validateCloudConfig(part);
  } else if (part.startsWith("#cloud-boothook")) {
    if (!/^#cloud-boothook\s*#! *\//.test(part))
      yield "Put an interpreter line, such as #!/bin/sh, after #cloud-boothook.";
  } else if (part.startsWith("#!")) {
    if (!/^#![ \t]*\S*\//.test(part)) yield "Name its interpreter by absolute path, such as #!/bin/sh.";
  } else {
    yield `Start it with ${Object.keys(PART_TYPES).join(" or ")}.`;
  }
}

export const cloudInitPart = z
  .string("Use a text that starts with #cloud-config or #!.")
  .overwrite((part) => part.trimStart().replaceAll("\r\n", "\n"))
  .superRefine((part, context) => {
    for (const hint of validatePart(part)) context.addIssue(hint);
  });
