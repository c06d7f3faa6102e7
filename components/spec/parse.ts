import { formatPropertyPath, getValueAt, isMap, mapValues, type PropertyPath } from "../util/objects.ts";
import { ADDON_CHECKS } from "./addons/index.ts";
import { CROSS_CHECKS } from "./cross-checks.ts";
import { resolveDefaultImages } from "./docker-hub.ts";
import { MisparsedValue, type SchemaError, SettingsError, toSchemaErrors, type ValidationError } from "./errors.ts";
import { type Spec, schema, settings } from "./schema.ts";

interface InputError {
  readonly path: PropertyPath;
  readonly hint: string;
}

/** A copy of `args` for the schema, with null values unset, and the errors that the schema cannot detect. */
function normalizeInput(args: object): {
  given: Record<string, unknown>;
  preSchemaErrors: (InputError & { number?: number })[];
} {
  const preSchemaErrors: (InputError & { number?: number })[] = [];
  const given = mapValues({ ...args }, (value, path) => {
    // zod silently ignores this key.
    if (path.at(-1) === "__proto__") preSchemaErrors.push({ path, hint: "Nothing can have this name. Use another." });
    if (!(value instanceof MisparsedValue)) return value ?? undefined;
    preSchemaErrors.push({ path, hint: value.hint, number: value.number });
    return value.typed;
  });
  return { given: given as Record<string, unknown>, preSchemaErrors };
}

/** The sections that parse once the invalid values are removed, so that one error does not mask another. */
function parseValidSections(input: unknown, invalidKeys: ReadonlySet<string>): Partial<Spec> {
  const rest = mapValues(input, (value, path) => {
    const isValidKey = (part: PropertyKey): boolean => !invalidKeys.has(formatPropertyPath([...path, part]));
    if (Array.isArray(value) && !value.every((_, index) => isValidKey(index))) return undefined;
    return isMap(value) ? Object.fromEntries(Object.entries(value).filter(([key]) => isValidKey(key))) : value;
  });
  const sections = Object.entries(settings).map(([key, sectionSchema]) => [
    key,
    sectionSchema.safeParse(getValueAt(rest, [key])).data,
  ]);
  return Object.fromEntries(sections);
}

/** The paths at which `validSpec` has a default, or nothing, where the user set or intended to set a value. */
function listSubstitutedPaths(errors: readonly SchemaError[], validSpec: Partial<Spec>): PropertyPath[] {
  const paths = errors.flatMap(({ path, intendedPath }) => {
    // A list with an invalid entry is removed whole.
    const errorPath = typeof path.at(-1) === "number" ? path.slice(0, -1) : path;
    return intendedPath ? [errorPath, intendedPath] : [errorPath];
  });
  // Cross-checks skip an invalid section, but cannot tell an invalid optional one from one that is not set.
  const optionalSections = Object.entries(settings)
    .filter(([key]) => getValueAt(validSpec, [key]) === undefined && paths.some(([section]) => section === key))
    .filter(
      ([, sectionSchema]) => sectionSchema.safeParse(undefined).success && sectionSchema.parse(undefined) === undefined,
    )
    .map(([key]) => [key]);
  return [...paths, ...optionalSections];
}

/** Runs every cross-check. Once a check has read a substituted value, its further errors only follow from that one. */
function runCrossChecks(validSpec: Partial<Spec>, substitutedPaths: readonly PropertyPath[]): ValidationError[] {
  const spec = mapValues(validSpec, (value) => value) as Partial<Spec>;
  let hasReadSubstitute = false;
  for (const path of substitutedPaths) {
    const [parent, key = ""] = [getValueAt(spec, path.slice(0, -1)), path.at(-1)];
    if (!isMap(parent)) continue;
    const value = getValueAt(parent, [key]);
    Object.defineProperty(parent, key, {
      configurable: true,
      get(): unknown {
        hasReadSubstitute = true;
        return value;
      },
    });
  }
  return [...CROSS_CHECKS, ...ADDON_CHECKS].flatMap((check) => {
    hasReadSubstitute = false;
    return Iterator.from(check(spec))
      .filter(() => !hasReadSubstitute)
      .toArray();
  });
}

/** Validates the settings and applies the defaults, or throws a SettingsError with every validation error. */
export function parseSpec(args: object, defaultName: string): Spec {
  const { given, preSchemaErrors } = normalizeInput(args);
  const input = { ...given, name: given.name ?? defaultName };
  const { data, error } = schema.safeParse(input);

  const schemaErrors: SchemaError[] = error?.issues.flatMap(toSchemaErrors) ?? [];
  const rejectedKeys = new Set(schemaErrors.map(({ path }) => formatPropertyPath(path)));
  const validSpec = data ?? parseValidSections(input, rejectedKeys);
  // Where a number is expected, reading 3.0 as 3 is not an error.
  const inputErrors = preSchemaErrors.filter(
    ({ path, number }) =>
      !rejectedKeys.has(formatPropertyPath(path)) && (number === undefined || getValueAt(validSpec, path) !== number),
  );
  // A required key that is misspelt has one error, under the name that was typed.
  const intendedKeys = new Set(
    schemaErrors.flatMap(({ intendedPath }) => (intendedPath ? formatPropertyPath(intendedPath) : [])),
  );
  const causes = schemaErrors.filter(
    ({ path }) => getValueAt(input, path) !== undefined || !intendedKeys.has(formatPropertyPath(path)),
  );
  const valueErrors = [...causes, ...inputErrors].map(({ path, hint, isUnknownKey }: SchemaError): ValidationError => {
    const isDefaultName = path[0] === "name" && given.name === undefined;
    const prefix = isDefaultName ? "That is the stack's name; set name to another. " : "";
    return {
      key: formatPropertyPath(path),
      value: getValueAt(input, path),
      hint: prefix + hint,
      path,
      ...(isUnknownKey && { isUnknownKey }),
    };
  });

  const crossCheckErrors = runCrossChecks(validSpec, listSubstitutedPaths(schemaErrors, validSpec));

  if (!data || valueErrors.length + crossCheckErrors.length > 0)
    throw new SettingsError([...valueErrors, ...crossCheckErrors]);
  return resolveDefaultImages(data, input);
}
