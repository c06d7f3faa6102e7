import { closest, distance } from "fastest-levenshtein";
import type { z } from "zod";
import type { PropertyPath } from "../util/objects.ts";

/** One invalid setting, with a hint for the user. */
export interface ValidationError {
  readonly key: string;
  readonly value: unknown;
  readonly hint: string;
  /** The parts of `key`, for an error of the schema. A map's key may contain dots. */
  readonly path?: PropertyPath;
  /** Set if the schema has no such key, whatever its value. */
  readonly isUnknownKey?: boolean;
}

/** A stack file's value that Pulumi does not pass to the program as written. */
export class MisparsedValue {
  readonly typed: unknown;
  readonly hint: string;
  /** The value that Pulumi parses, if that is a number. */
  readonly number: number | undefined;

  constructor(typed: unknown, hint: string, number?: number) {
    this.typed = typed;
    this.hint = hint;
    this.number = number;
  }
}

const SECRET_KEY =
  /pass(word|wd|phrase)|pwd|secret|token|credential|(access|api|private)Key|cloudInit|\.(files\.|values\b|environment\b)/i;
const MAX_VALUE_LENGTH = 120;
const MAX_REPORTED_ERRORS = 100;

/** A value is never truncated: Pulumi masks known secrets, but not their prefixes. */
function describeValue({ key, value }: ValidationError): string {
  if (value === undefined) return "is not set";
  if (SECRET_KEY.test(key)) return "is not shown";
  const json = JSON.stringify(value, (name, inner) => (SECRET_KEY.test(name) ? "***" : inner)) ?? typeof value;
  if (json.length > MAX_VALUE_LENGTH) {
    if (typeof value === "string") return `is a text of ${value.length} characters`;
    return `is a ${Array.isArray(value) ? "list" : "map"} of ${Object.keys(value as object).length}`;
  }
  return `is ${json.replace(/PRIVATE KEY.*/, "PRIVATE KEY***").replace(/(:(\/\/)?).*@/, "$1***@")}`;
}

/** Aggregates all validation errors. No resource has been created when this is thrown. */
export class SettingsError extends Error {
  readonly validationErrors: readonly ValidationError[];

  constructor(validationErrors: readonly ValidationError[]) {
    const lines = validationErrors
      .slice(0, MAX_REPORTED_ERRORS)
      .map((error) => `  - ${error.key} ${describeValue(error)}. ${error.hint}`);
    if (validationErrors.length > MAX_REPORTED_ERRORS)
      lines.push(`  and ${validationErrors.length - MAX_REPORTED_ERRORS} more.`);
    super(
      `The settings have ${validationErrors.length === 1 ? "a problem" : `${validationErrors.length} problems`}:\n${lines.join("\n")}`,
    );
    this.validationErrors = validationErrors;
  }
}

export function findClosestName(input: string, candidates: readonly string[]): string | undefined {
  if (candidates.length === 0) return undefined;
  const [lowerInput, lowerCandidates] = [input.toLowerCase(), candidates.map((name) => name.toLowerCase())];
  const nearest = closest(lowerInput, lowerCandidates);
  return distance(lowerInput, nearest) <= Math.max(2, input.length / 3)
    ? candidates[lowerCandidates.indexOf(nearest)]
    : undefined;
}

/** A section's keys, by the `keys` list of an issue about its unknown ones. zod's issues have no field for them. */
export const KNOWN_KEYS = new WeakMap<readonly string[], readonly string[]>();

const MAX_LISTED_KEYS = 40;
const NO_SUCH_KEY = "There is no such key.";

export interface SchemaError extends Pick<ValidationError, "isUnknownKey"> {
  readonly path: PropertyPath;
  readonly hint: string;
  /** For an unknown key, the known key that it resembles. */
  readonly intendedPath?: PropertyPath;
}

function describeUnknownKey(parent: PropertyPath, key: string, candidates: readonly string[]): SchemaError {
  const path = [...parent, key];
  const nestedPath = key.split(/[.[]/);
  const [outer = ""] = nestedPath;
  if (candidates.includes(outer)) {
    const hint = `${NO_SUCH_KEY} Nest it under ${outer}, as \`pulumi config set --path\` does.`;
    return { path, hint, intendedPath: [...parent, ...nestedPath] };
  }
  const intendedKey = findClosestName(key, candidates);
  if (!intendedKey && candidates.length > MAX_LISTED_KEYS) return { path, hint: `${NO_SUCH_KEY} Remove it.` };
  if (!intendedKey) return { path, hint: `${NO_SUCH_KEY} Remove it, or use one of ${candidates.join(", ")}.` };
  return { path, hint: `${NO_SUCH_KEY} Did you mean ${intendedKey}?`, intendedPath: [...parent, intendedKey] };
}

/** One error for each path that the zod `issue` refers to. */
export function toSchemaErrors(issue: z.core.$ZodIssue): SchemaError[] {
  if (issue.code !== "unrecognized_keys") return [{ path: issue.path, hint: issue.message }];
  return issue.keys.map((key) => ({
    ...describeUnknownKey(issue.path, key, KNOWN_KEYS.get(issue.keys) ?? []),
    isUnknownKey: true,
  }));
}
