/**
 * Schema combinators for the settings. Each error message is a hint, in the imperative. Pulumi passes top-level
 * values as strings and quoting is optional, so each schema accepts both quoted and unquoted values. `text` rejects a
 * fractional number, which may have been 1.10 before Pulumi saved the file.
 */
import { X509Certificate } from "node:crypto";
import { z } from "zod";
import { getAddressAt, getPrefixLength, isAddress, isCidr } from "../util/ip.ts";
import { KNOWN_KEYS } from "./errors.ts";

const stringifyScalar = (value: string): unknown =>
  Number.isSafeInteger(value) || typeof value === "boolean" ? String(value) : value;

const buildStringErrorMap = (hint: string) => (issue: { input?: unknown }) =>
  typeof issue.input === "number" ? `Put it in quotes: YAML reads a bare 1.10 as the number 1.1. ${hint}` : hint;

export const text = (hint: string, valid: RegExp | ((value: string) => boolean) = /^[^\p{Cc}]+$/u) =>
  z.preprocess(
    stringifyScalar,
    z
      .string({ error: buildStringErrorMap(hint) })
      .refine((value) => (valid instanceof RegExp ? valid.test(value) : valid(value)), { error: hint, abort: true }),
  );

export const integer = (min: number, max: number, hint = `Use a whole number from ${min} to ${max}.`) =>
  z.preprocess(
    (value: number) => (typeof value === "string" && /^\s*\+?\d+(\.0+)?\s*$/.test(value) ? Number(value) : value),
    z.int({ error: hint, abort: true }).min(min, { error: hint, abort: true }).max(max, { error: hint, abort: true }),
  );

const coerceBoolean = (value: unknown): unknown =>
  z.stringbool().safeParse(typeof value === "number" ? String(value) : value).data ?? value;

export const flag = z.preprocess((value: boolean) => coerceBoolean(value), z.boolean("Use true or false."));

export const choice = <const T extends readonly [string, ...string[]]>(...options: T) =>
  z.enum(options, `Use ${options.join(" or ")}.`);

/** Pulumi passes a key with no value as an empty string. */
const replaceEmptyString =
  (empty: object) =>
  <T>(value: T): unknown =>
    value === "" ? empty : value;

export const list = <T extends z.ZodType>(item: T) =>
  z.preprocess(replaceEmptyString([])<readonly z.input<T>[]>, z.array(item, "Use a list, such as [first, second]."));

export const map = <T extends z.ZodType>(key: z.ZodType<string, string>, value: T) =>
  z.preprocess(
    replaceEmptyString({})<Readonly<Record<string, z.input<T>>>>,
    z.record(key, value, {
      error: (issue) =>
        issue.code === "invalid_key" ? issue.issues[0]?.message : "Use a map, such as { key: value }.",
    }),
  );

function buildStrictObject<T extends z.ZodRawShape>(shape: T, hint: string) {
  return z.strictObject(shape, {
    error(issue) {
      if (issue.code === "unrecognized_keys") KNOWN_KEYS.set(issue.keys, Object.keys(shape));
      return hint;
    },
  });
}

export function section<T extends z.ZodRawShape>(
  shape: T,
  hint = `Use a map with the keys ${Object.keys(shape).join(", ")}.`,
) {
  const object = buildStrictObject(shape, hint);
  return z.preprocess(replaceEmptyString({})<z.input<typeof object>>, object);
}

/** `true`, `false` or the addon's settings. A map of settings enables it. */
export function addon<T extends z.ZodRawShape>(shape: T) {
  const object = buildStrictObject(
    { enabled: flag.default(true).describe("Whether the addon is installed."), ...shape },
    "Use true, false or a map of its settings.",
  );
  return z.preprocess((value: boolean | z.input<typeof object>) => {
    const enabled = coerceBoolean(value);
    return typeof enabled === "boolean" ? { enabled } : value;
  }, object);
}

/** Evaluates a predicate that parses its value first. Returns false if it throws. */
export function tryPredicate(predicate: () => unknown): boolean {
  try {
    return Boolean(predicate());
  } catch {
    return false;
  }
}

export const matching = (pattern: RegExp, hint: string) => z.string().regex(pattern, hint);

export const address = text("Use an IPv4 address, such as 10.10.0.2.", isAddress);

export const cidr = (minPrefix = 0, maxPrefix = 32) =>
  text("Use an IPv4 CIDR, such as 198.51.100.0/24; a single address ends in /32.", isCidr).superRefine(
    (value, context) => {
      const prefix = getPrefixLength(value);
      const networkCidr = `${getAddressAt(value, 0)}/${prefix}`;
      if (prefix < minPrefix || prefix > maxPrefix)
        context.addIssue(`Use a prefix from /${minPrefix} to /${maxPrefix}.`);
      else if (networkCidr !== value) context.addIssue(`Write the CIDR with its network address: ${networkCidr}.`);
    },
  );

export const port = integer(1, 65535);

export const dnsLabel = (maxLength: number) =>
  text(
    `Use at most ${maxLength} lowercase letters, digits and inner hyphens.`,
    (value) => value.length <= maxLength && /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(value),
  );

export const hostname = text("Use a host name or an IPv4 address.", (value) => z.hostname().safeParse(value).success);

export const nameOrId = (kind: string) => text(`Use the name or id that \`openstack ${kind} list\` shows.`);

export const volumeType = nameOrId("volume type").optional();

export const octaviaProvider = text(
  "Use a name that `openstack loadbalancer provider list` shows.",
  /^[\w-]+$/,
).default("amphora");

export const image = text(
  "Use a container image, such as registry.example/team/name:1.2.",
  /^[a-zA-Z0-9][\w.:/-]*(@sha256:[0-9a-f]{64})?$/,
);

export const version = text(
  "Use three parts, such as 1.37.4. Two are not enough, and YAML reads a bare 1.30 as 1.3.",
  /^v?(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)$/,
).transform((value) => value.replace(/^v/, ""));

function isServerUrl(value: string, schemes: readonly string[]): boolean {
  const url = URL.parse(value);
  if (!url?.hostname || !schemes.includes(url.protocol.slice(0, -1))) return false;
  try {
    return !/\p{Cc}/u.test(decodeURIComponent(value)) && !/[\s#?\\"]/.test(value) && !url.pathname.includes("@");
  } catch {
    return false;
  }
}

export const serverUrl = (...schemes: string[]) =>
  text(
    `Use a URL such as ${schemes[0]}://host:8080 (${schemes.join(", ")}). In a password, percent-encode ` +
      "whatever is not a letter or digit: # is %23, % is %25.",
    (value) => isServerUrl(value, schemes),
  ).transform((value) => new URL(value).href.replace(/\/+$/, ""));

/** For a string in which 0.5 and 0.50 are equivalent. */
export const stringifyNumber = (value: unknown): unknown => (typeof value === "number" ? String(value) : value);

export const cpu = z.preprocess(
  (value: string | number) => stringifyNumber(value),
  text("Use cores or millicores, such as 0.5 or 100m.", /^(\d+m|\d+(\.\d+)?)$/),
);
export const memory = text("Use a size such as 128Mi or 1Gi.", /^\d+(\.\d+)?[KMGT]i$|^\d+[kMGT]$/);

type Scalar = string | number | boolean;
const isScalar = (value: unknown): boolean => ["string", "number", "boolean"].includes(typeof value);

/** Command-line flags, by name. A list is joined with commas. */
export const flags = map(
  matching(/^[a-z][a-z0-9-]*$/, "Use the flag's name with no leading dashes."),
  z
    .preprocess(
      (value: Scalar | readonly Scalar[]) =>
        Array.isArray(value) && value.every(isScalar) ? value.join() : stringifyNumber(value),
      text("Use a line of text, a number, true, false or a list of those.", /^\P{Cc}*$/u),
    )
    .meta({ type: ["string", "array"] }),
);

export const featureGates = map(
  matching(/^[A-Z][A-Za-z0-9]*$/, "Use a feature gate's name, such as InPlacePodVerticalScaling."),
  flag,
);

/** Any map, passed on as it is. */
export const freeMap = map(z.string(), z.custom<Scalar | object>()).meta({ type: "object" });

export const requests = (defaults: { cpu: string; memory: string }) =>
  section({
    cpu: cpu.default(defaults.cpu).describe("CPU that each pod requests."),
    memory: memory.default(defaults.memory).describe("Memory that each pod requests."),
  }).prefault({});

export const certificates = text(
  "Use PEM certificates, with no private key.",
  (pem) => !pem.includes("PRIVATE KEY") && tryPredicate(() => new X509Certificate(pem)),
);
