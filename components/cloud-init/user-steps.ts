/** The boot steps of a user's parts, which `scripts/user-parts.sh` runs. */
import { quote } from "shlex";
import { type CloudConfig, getListValue, getRebootDelay, MERGE_KEYS, parseCloudConfig } from "../spec/cloud-init.ts";
import { isMap } from "../util/objects.ts";
import { joinLines } from "./files.ts";

export interface UserPart {
  readonly index: number;
  /** Its file name in the archive. */
  readonly name: string;
  readonly content: string;
  readonly config: CloudConfig;
}

/** It fails if cloud-init has logged a line that matches `pattern`, an extended regular expression. */
export interface CheckStep {
  readonly name: string;
  readonly pattern: string;
}

export interface ScriptStep {
  readonly name: string;
  readonly fileName: string;
  /** Set if the project generates the script. */
  readonly content?: string;
}

export const formatUserPartName = (index: number): string => `user-${String(index).padStart(3, "0")}`;

export const listUserParts = (cloudInit: readonly string[]): UserPart[] =>
  cloudInit.map((content, index) => ({
    index,
    name: formatUserPartName(index),
    content,
    config: parseCloudConfig(content),
  }));

export const isBoothook = ({ content }: UserPart): boolean => content.startsWith("#cloud-boothook");

const formatStepName = (parts: readonly UserPart[], key?: string): string =>
  `cloudInit[${[...new Set(parts.map(({ index }) => index))].join()}]${key ? `.${key}` : ""}`;

/**
 * cloud-init joins all parts' commands into one script, whose exit status is only the last command's. Each group
 * gets a separate status. A part's merge rule may reorder or replace the commands, so all then form one group.
 */
export function groupByCommandList(parts: readonly UserPart[], key: "runcmd" | "bootcmd"): UserPart[][] {
  const members = parts.filter(({ config }) => getListValue(config, key).length > 0);
  const hasMergeRule = parts.some(({ config }) => MERGE_KEYS.some((name) => name in config));
  return hasMergeRule && members.length > 0 ? [members] : members.map((part) => [part]);
}

export const formatBootcmdFailure = (groupIndex: number): string => `The bootcmd list ${groupIndex} failed`;

/** The modules that are not named after their keys, as patterns. */
const MODULE_KEYS: Readonly<Record<string, readonly string[]>> = {
  package_update_upgrade_install: ["packages", "package_update", "package_upgrade", "apt_update", "apt_upgrade"],
  "write_files(_deferred)?": ["write_files"],
  users_groups: ["users", "user", "groups"],
  apt_configure: ["apt"],
  disk_setup: ["fs_setup"],
  ssh: ["ssh_authorized_keys", "ssh_keys"],
  set_passwords: ["password", "chpasswd", "ssh_pwauth"],
  ubuntu_drivers: ["drivers"],
  "ubuntu_(pro|advantage)": ["ubuntu_pro", "ubuntu_advantage"],
  seed_random: ["random_seed"],
  resizefs: ["resize_rootfs"],
  update_etc_hosts: ["manage_etc_hosts"],
  byobu: ["byobu_by_default"],
};

function buildModulePattern(module: string): string {
  // Images spell a module's name with hyphens or underscores.
  const name = module.replace(/[-_]/g, "[-_]");
  // This module reboots before it raises its errors.
  const packageErrors = "|Package (update|upgrade) failed|Failure when attempting to install packages";
  return `Running module ${name} .* failed|"\\('${name}', ${module.startsWith("package_update") ? packageErrors : ""}`;
}

function listModuleUses(part: UserPart): { part: UserPart; key: string; module: string }[] {
  const keys = Object.keys(part.config).filter((key) => /^[\w-]+$/.test(key));
  const scriptModules = getListValue(part.config, "write_files").flatMap(
    (entry) =>
      /^\/var\/lib\/cloud\/(scripts\/per-(boot|instance|once))\//.exec(isMap(entry) ? String(entry.path) : "")?.[1] ??
      [],
  );
  return [
    ...keys.map((key) => {
      const module = Object.entries(MODULE_KEYS).find(([, names]) => names.includes(key))?.[0] ?? key;
      return { part, key, module };
    }),
    ...scriptModules.map((directory) => ({ part, key: "write_files", module: directory.replace("/", "_") })),
  ];
}

/** Only the modules that a part configures count: the image and the cloud's vendor data run others. */
export function listCheckSteps(parts: readonly UserPart[]): CheckStep[] {
  const configs = parts.filter(({ config }) => Object.keys(config).length > 0);
  const usesByModule = Map.groupBy(parts.flatMap(listModuleUses), ({ module }) => module);
  return [
    ...configs.map((part) => ({ name: formatStepName([part]), pattern: `Failed at merging .* from ${part.name}` })),
    ...parts.filter(isBoothook).map((part) => ({ name: formatStepName([part]), pattern: `Boothooks .*/${part.name}` })),
    ...groupByCommandList(parts, "bootcmd")
      .slice(0, -1)
      .map((group, index) => ({ name: formatStepName(group, "bootcmd"), pattern: formatBootcmdFailure(index) })),
    ...[...usesByModule].map(([module, uses]) => {
      const moduleParts = uses.map(({ part }) => part);
      return { name: formatStepName(moduleParts, uses[0]?.key), pattern: buildModulePattern(module) };
    }),
  ];
}

function listRebootSteps(part: UserPart): ScriptStep[] {
  const state = part.config.power_state;
  if (!isMap(state) || state.condition === false) return [];
  const { condition = true } = state;
  const command = Array.isArray(condition) ? condition : ["/bin/sh", "-c", condition];
  const delay = getRebootDelay(state);
  const content = joinLines([
    "#!/bin/sh",
    `${command.map((argument) => quote(String(argument))).join(" ")} || exit 0`,
    `shutdown -r ${delay > 0 ? `+${delay}` : "now"}`,
  ]);
  return [{ name: formatStepName([part], "power_state"), fileName: `power-state-${part.index}`, content }];
}

/** In cloud-init's order: `runcmd`, the scripts, `power_state`. */
export const listScriptSteps = (parts: readonly UserPart[]): ScriptStep[] => [
  ...groupByCommandList(parts, "runcmd").map((group, index) => ({
    name: formatStepName(group, "runcmd"),
    fileName: `runcmd-${index}`,
  })),
  ...parts
    .filter(({ content }) => content.startsWith("#!"))
    .map((part) => ({ name: formatStepName([part]), fileName: part.name })),
  ...parts.flatMap(listRebootSteps),
];
