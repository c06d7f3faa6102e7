/** Reads a stack file into the settings that Pulumi would pass to the program, without decrypting secrets. */
import { basename, dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { checkUserDataSize } from "../components/cloud-init/sample.ts";
import { SettingsError, type ValidationError } from "../components/spec/errors.ts";
import { findNamespaceErrors, findTopLevelErrors } from "../components/spec/misplaced-keys.ts";
import { parseSpec } from "../components/spec/parse.ts";
import { PROJECT, type Spec, settings as schemas } from "../components/spec/schema.ts";
import { type ProjectFile, readProjectFile, readStackYaml, type StackYaml } from "../components/spec/stack-yaml.ts";
import { MIN_KUBERNETES_MINOR } from "../components/spec/upstream.ts";
import { formatPropertyPath, getValueAt, isMap, mapValues, type PropertyPath } from "../components/util/objects.ts";
import { findPlaintextSecrets, MASKED_SCRIPT, SECRET_MASK } from "./plaintext-secrets.ts";

const PLACEHOLDER_CIDR = "198.18.0.0/15";

/** Only Pulumi can read a `secure:` value. Its placeholder is the first of these that its setting accepts. */
const PLACEHOLDERS: readonly unknown[] = [
  SECRET_MASK,
  "secret",
  "secret-of-some-length",
  "http://secret.invalid",
  "socks5://secret.invalid",
  "ssh-ed25519 AAAAsecret",
  MASKED_SCRIPT,
  PLACEHOLDER_CIDR,
  [PLACEHOLDER_CIDR],
  { allowedCidrs: [PLACEHOLDER_CIDR] },
  `1.${MIN_KUBERNETES_MINOR}.0`,
  "/secret",
  1,
  {
    endpoint: "http://secret.invalid",
    bucket: "secret",
    accessKeyId: SECRET_MASK,
    secretAccessKey: SECRET_MASK,
    passphrase: "secret-of-some-length",
  },
];

/** Marks a value that is set outside the stack file. Like an encrypted one, it gets a placeholder. */
const EXTERNAL_VALUE = { secure: "" };

/** For an error under one of these keys, the setting whose absence causes it. */
const PREREQUISITES = new Map<string, PropertyPath>([
  ["restore", ["backup"]],
  ["ssh.user", ["ssh", "publicKey"]],
  ["bastion", ["ssh", "publicKey"]],
]);

export interface StackFile {
  readonly stack: string;
  readonly settings: object;
  /** The keys of the values that only Pulumi can read: `secure:` values, and those set outside the file. */
  readonly secrets: ReadonlySet<string>;
  readonly warnings: readonly string[];
}

const isSecure = (value: unknown): boolean =>
  isMap(value) && Object.keys(value).length === 1 && typeof value.secure === "string";

/** Indexes each error by its own key and by every ancestor key. */
function groupByAncestorKey(
  validationErrors: readonly ValidationError[],
): Map<string, { outer: string; validationError: ValidationError }[]> {
  const entries = validationErrors.flatMap((validationError) => {
    const ancestorKeys = [...validationError.key.matchAll(/[.[]/g)].map(({ index }) =>
      validationError.key.slice(0, index),
    );
    // An unknown key must be reported to the user, whatever its value.
    const ownKeys = validationError.isUnknownKey ? [] : [validationError.key];
    return [...ancestorKeys, ...ownKeys].map((outer) => ({ outer, validationError }));
  });
  return Map.groupBy(entries, ({ outer }) => outer);
}

function listValidationErrors(settings: object): readonly ValidationError[] {
  try {
    parseSpec(settings, "dev");
    return [];
  } catch (error) {
    if (error instanceof SettingsError) return error.validationErrors;
    throw error;
  }
}

/** A secret with no valid placeholder is treated as unset. If it is required, its parent section is unset too. */
function withPlaceholders(rawSettings: object): Pick<StackFile, "settings" | "secrets"> {
  const secrets = new Map<string, { path: PropertyPath; choice: number }>();
  function substitutePlaceholder(value: unknown, path: PropertyPath): unknown {
    const key = formatPropertyPath(path);
    if (isSecure(value) && !secrets.has(key)) secrets.set(key, { path, choice: 0 });
    const secret = secrets.get(key);
    return secret ? PLACEHOLDERS[secret.choice] : value;
  }
  const dropUndefinedItems = (value: unknown): unknown =>
    Array.isArray(value) ? value.filter((item) => item !== undefined) : value;

  for (;;) {
    const candidate = mapValues(rawSettings, substitutePlaceholder) as object;
    const validationErrors = groupByAncestorKey(secrets.size > 0 ? listValidationErrors(candidate) : []);
    const getErrorsUnder = (outer: string): ValidationError[] =>
      validationErrors.get(outer)?.map(({ validationError }) => validationError) ?? [];
    const rejected = [...secrets].filter(([key]) => getErrorsUnder(key).length > 0);
    const retryable = rejected.filter(([, { choice }]) => choice < PLACEHOLDERS.length);
    for (const [, secret] of retryable) secret.choice += 1;
    if (retryable.length > 0) continue;

    const section = rejected
      .filter(([, { path }]) => path.length > 1 && typeof path.at(-1) === "string")
      .map(([, { path }]) => path.slice(0, -1))
      .find(
        (path) =>
          !secrets.has(formatPropertyPath(path)) &&
          getErrorsUnder(formatPropertyPath(path)).every(({ key }) => secrets.has(key)),
      );
    if (!section)
      return { settings: mapValues(candidate, dropUndefinedItems) as object, secrets: new Set(secrets.keys()) };
    secrets.set(formatPropertyPath(section), { path: section, choice: PLACEHOLDERS.length });
  }
}

/** A copy with `EXTERNAL_VALUE` at `path`, if that is unset. Pulumi merges maps from elsewhere, but not lists. */
function markExternal(value: unknown, [key, ...rest]: PropertyPath): unknown {
  if (key === undefined) return value ?? EXTERNAL_VALUE;
  const parent = value ?? {};
  if (!isMap(parent) || isSecure(parent)) return value;
  return { ...parent, [key]: markExternal(getValueAt(parent, [key]), rest) };
}

/** Assumes that `environment:` supplies each value that is required and not set. One may require another. */
function markImportedValues(settings: object): object {
  const missingPaths = listValidationErrors(withPlaceholders(settings).settings).flatMap(({ key, value, path }) => {
    const missingPath = value === undefined ? (path ?? key.split(".")) : !path && PREREQUISITES.get(key);
    return missingPath ? [missingPath] : [];
  });
  const marked = missingPaths.reduce<unknown>(markExternal, settings) as object;
  return isDeepStrictEqual(marked, settings) ? settings : markImportedValues(marked);
}

function markProjectValues(settings: object, project: ProjectFile | undefined): object {
  const keys = project?.configKeys.map((key) => (key.includes(":") ? key : `${project.name}:${key}`));
  const paths = Object.keys(schemas).flatMap((name) => (keys?.includes(`${PROJECT}:${name}`) ? [[name]] : []));
  return paths.reduce<unknown>(markExternal, settings) as object;
}

function listWarnings({ settings, otherConfig, header }: StackYaml, project: string): string[] {
  const plaintextKeys = [...findPlaintextSecrets(settings), ...findPlaintextSecrets(otherConfig)];
  // The program may read these itself, so they are not errors.
  const unprefixedNames = Object.keys(schemas).filter(
    (name) => !(name in settings) && (name in otherConfig || `${project}:${name}` in otherConfig),
  );
  return [
    ...plaintextKeys.map(
      (key) => `${key} has a secret in plain text. Set it with \`pulumi config set --secret --path\`.`,
    ),
    ...unprefixedNames.map(
      (name) => `${name} is a key of the project ${project}. The cluster reads ${PROJECT}:${name}.`,
    ),
    ...(header.environment
      ? ["Values from `environment:` are not checked. It must set any required key that this file omits."]
      : []),
  ];
}

export function readStackFile(path: string): StackFile {
  const stack = /^Pulumi\.(.+)\.(ya?ml|json)$/i.exec(basename(path))?.[1] ?? "dev";
  // Keys with no prefix belong to the Pulumi project that the file is in, which may be a user's own.
  const project = readProjectFile(dirname(path));
  const projectName = project?.name ?? PROJECT;
  const file = readStackYaml(path, projectName);
  const errors = [...findTopLevelErrors(file, projectName), ...findNamespaceErrors(file.otherConfig, projectName)];
  if (errors.length > 0) throw new SettingsError(errors);
  const local = markProjectValues(file.settings, project);
  const settings = file.header.environment ? markImportedValues(local) : local;
  return { stack, ...withPlaceholders(settings), warnings: listWarnings(file, projectName) };
}

/** Pulumi passes all settings in one environment variable, which Linux limits to 128 KiB. Other keys use the rest. */
const MAX_CONFIG_KIB = 120;

export function findConfigSizeErrors(settings: object): ValidationError[] {
  const encodeGoJson = (value: unknown): string => JSON.stringify(value ?? "").replace(/[<>&]/g, "\\u003c");
  const sizes = Object.entries(settings).map(([key, value]) => ({
    key,
    kiB: Buffer.byteLength(JSON.stringify(encodeGoJson(value))) / 1024,
  }));
  const total = Math.ceil(sizes.reduce((sum, { kiB }) => sum + kiB, 0));
  const [largest] = sizes.toSorted((a, b) => b.kiB - a.kiB);
  const hint = `Pulumi can pass ${MAX_CONFIG_KIB} KiB to a program. Shorten ${largest?.key}, the largest.`;
  return total > MAX_CONFIG_KIB ? [{ key: "The size of all settings", value: `${total} KiB`, hint }] : [];
}

/** Runs every validation that needs no cloud and no decryption key. It throws all errors together. */
export function checkStackFile(path: string): { spec: Spec } & Pick<StackFile, "settings" | "secrets" | "warnings"> {
  const { stack, settings, secrets, warnings } = readStackFile(path);
  const spec = parseSpec(settings, stack);
  checkUserDataSize(spec);
  const sizeErrors = findConfigSizeErrors(settings);
  if (sizeErrors.length > 0) throw new SettingsError(sizeErrors);
  return { spec, settings, secrets, warnings };
}
