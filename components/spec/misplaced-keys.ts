/** Finds keys that Pulumi accepts and nothing reads. The setting's default would apply, which can remove a pool. */
import { distance } from "fastest-levenshtein";
import { SETTING_KEYS } from "../clients/openstack/credentials.ts";
import { findClosestName, type ValidationError } from "./errors.ts";
import { PROJECT, settings } from "./schema.ts";
import type { StackYaml } from "./stack-yaml.ts";

const PROVIDER = "openstack";
const PULUMI_KEYS = ["config", "environment", "secretsprovider", "encryptedkey", "encryptionsalt"];
const SETTING_NAMES = Object.keys(settings);
/** Namespaces that have no key named like a setting, and that are easily mistaken for this package's. */
const RELATED_NAMESPACES = [PROVIDER, "k8s", "kubernetes", "openstack-kubernetes"];
/** The package's name with another separator than a colon, or as a map of settings. */
const WRONG_SEPARATOR = /^openstack[-_]?k8s(?:$|[./_ ](.*))/i;

function isMisspelling(namespace: string, expected: string): boolean {
  // A suffix makes a distinct namespace, such as openstack-k8s-2.
  if (namespace === expected || namespace.startsWith(`${expected}-`)) return false;
  return distance(namespace.toLowerCase(), expected) <= 2;
}

const formatSettingKey = (name: string): string =>
  `${PROJECT}:${findClosestName(name, SETTING_NAMES) ?? (name || "KEY")}`;

/** `undefined` for a key that is correct, or that belongs to `project` or to another package. */
function getIntendedKey(key: string, project: string): string | undefined {
  const [namespace = "", ...rest] = (key.includes(":") ? key : `${project}:${key}`).split(":");
  const name = rest.join(":").replace(/^config:/, "");
  if (namespace === PROJECT) return undefined;
  if (namespace === project) {
    const match = WRONG_SEPARATOR.exec(name);
    return match ? formatSettingKey(match[1] ?? "") : undefined;
  }
  if (isMisspelling(namespace, PROJECT)) return formatSettingKey(name);
  const isProviderTypo = isMisspelling(namespace, PROVIDER);
  if (isProviderTypo && SETTING_KEYS.some((settingKey) => settingKey === name)) return `${PROVIDER}:${name}`;
  const isRelated = isProviderTypo || RELATED_NAMESPACES.includes(namespace);
  return isRelated && SETTING_NAMES.includes(name) ? formatSettingKey(name) : undefined;
}

/** Keys under `config:` whose namespace is misspelt. */
export function findNamespaceErrors(config: Readonly<Record<string, unknown>>, project: string): ValidationError[] {
  return Object.entries(config).flatMap(([key, value]) => {
    const intendedKey = getIntendedKey(key, project);
    return intendedKey ? { key, value, hint: `Nothing reads this key. Did you mean ${intendedKey}?` } : [];
  });
}

function getTopLevelHint(key: string, project: string): string {
  const settingName = findClosestName(key, SETTING_NAMES);
  const configKey = key.includes(":") ? key : settingName && `${PROJECT}:${settingName}`;
  const intendedKey = getIntendedKey(key, project) ?? configKey;
  if (intendedKey) return `Indent it under \`config:\`, as ${intendedKey}.`;
  const pulumiKey = findClosestName(key, PULUMI_KEYS);
  return pulumiKey ? `Did you mean ${pulumiKey}?` : "Indent it, or start its name with x- if that is intended.";
}

/** Keys outside `config:`. Pulumi's keys are valid there, as are `x-` keys and unprefixed keys that define anchors. */
export function findTopLevelErrors(
  { header, anchorKeys, settings: given }: StackYaml,
  project: string,
): ValidationError[] {
  const isSetting = (key: string): boolean => key.includes(":") || (SETTING_NAMES.includes(key) && !(key in given));
  const isValid = (key: string): boolean =>
    PULUMI_KEYS.includes(key) || key.startsWith("x-") || (anchorKeys.includes(key) && !isSetting(key));
  return Object.entries(header)
    .filter(([key]) => !isValid(key))
    .map(([key, value]) => ({
      key,
      value,
      hint: `Pulumi ignores this key outside \`config:\`. ${getTopLevelHint(key, project)}`,
    }));
}
