/** The output of the job that holds the key: the program's messages and the names of what changes, but no values. */

import { parse } from "yaml";
import { z } from "zod";
import { DESTRUCTIVE_MARKER } from "../../components/plan/describe.ts";
import { mapValues } from "../../components/util/objects.ts";

const linesSchema = z.array(z.string());

export const reportSchema = z.object({
  succeeded: z.boolean(),
  /** What would be rolled, replaced or deleted. */
  losses: linesSchema,
  /** Errors, warnings, and the rest of the plan. */
  messages: linesSchema,
  /** What would be created or updated. */
  changes: linesSchema,
});

export type PreviewReport = z.infer<typeof reportSchema>;

/** The part of `pulumi preview --json` that is used. */
export interface PreviewDigest {
  readonly steps?: readonly { op: string; urn: string; diffReasons?: string[]; replaceReasons?: string[] }[];
  readonly diagnostics?: readonly { urn?: string; message?: string; severity?: string }[];
}

function formatSteps({ steps = [] }: PreviewDigest, ...ops: string[]): string[] {
  return ops.flatMap((selectedOp) =>
    steps
      .filter(({ op }) => op === selectedOp)
      .map(({ op, urn, diffReasons, replaceReasons = diffReasons ?? [] }) => {
        const [, , type = "", ...name] = urn.split("::");
        const keys = replaceReasons.length > 0 ? ` (${replaceReasons.join(", ")})` : "";
        return `${op} ${type.split(":").at(-1)} ${name.join("::")}${keys}`;
      }),
  );
}

export function buildReport(digest: PreviewDigest, succeeded: boolean): PreviewReport {
  const listMessages = (...severities: string[]): string[] => {
    const matches = (digest.diagnostics ?? []).filter(({ severity = "" }) => severities.includes(severity));
    return [...new Set(matches.map(({ message = "" }) => message))].flatMap((text) => text.split("\n")).filter(Boolean);
  };
  const plan = listMessages("info");
  return {
    succeeded,
    losses: [
      ...plan.filter((line) => line.startsWith(DESTRUCTIVE_MARKER)),
      ...formatSteps(digest, "delete", "replace"),
    ],
    messages: [
      ...listMessages("error", "warning"),
      ...plan.filter((line) => !line.startsWith(DESTRUCTIVE_MARKER)),
      ...(succeeded ? [] : listMessages("info#err")),
    ],
    // A failed preview has an incomplete list of steps.
    changes: succeeded ? formatSteps(digest, "update", "create") : [],
  };
}

const SECRET_NAME_PATTERN = /pass(word|phrase)|secret|token|(access|account)_key|^(os_)?key$/i;
/** Masking a shorter string would corrupt the report, and so reveal the string. */
const MIN_SECRET_LENGTH = 8;

/** Pulumi masks the stack's secrets, and GitHub masks the job's in its log. Nothing masks the job's in a comment. */
export function collectSecrets(env: NodeJS.ProcessEnv): string[] {
  const matches: string[] = [];
  let clouds: unknown;
  try {
    clouds = parse(env.CLOUDS_YAML ?? "", { logLevel: "silent" });
  } catch {
    throw new Error("The secret CLOUDS_YAML is not valid YAML.");
  }
  mapValues({ env: { ...env }, clouds }, (value, path) => {
    if (typeof value !== "object" && SECRET_NAME_PATTERN.test(String(path.at(-1))))
      matches.push(...String(value).split("\n"));
    return value;
  });
  return matches
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .flatMap((secret) => [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)])
    .sort((a, b) => b.length - a.length);
}

export const maskReport = (report: PreviewReport, secrets: readonly string[]): PreviewReport =>
  mapValues(report, (value) =>
    typeof value === "string" ? secrets.reduce((text, secret) => text.replaceAll(secret, "[secret]"), value) : value,
  ) as PreviewReport;
