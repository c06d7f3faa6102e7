/** The pull request's one comment, as Markdown. */
import type { PreviewReport } from "./report.ts";
import type { TriageDecision } from "./triage.ts";

export const COMMENT_MARKER = "<!-- openstack-k8s preview -->";

/** GitHub's limit is 65,536 characters. The rest is for the headings and fences. */
const MAX_CONTENT_LENGTH = 50_000;
const MAX_LINE_LENGTH = 500;

export interface StackOutcome extends TriageDecision {
  readonly report?: PreviewReport | undefined;
}

export interface PreviewComment {
  readonly head: string;
  readonly isFork: boolean;
  /** Whether the previews have finished. */
  readonly isFinal: boolean;
  readonly outcomes: readonly StackOutcome[];
}

export const getEnvironmentName = ({ stack, route }: TriageDecision): string => `${stack}-${route}`;
export const isPreviewed = ({ route }: TriageDecision): boolean => route === "preview" || route === "approval";
export const hasFailed = (outcome: StackOutcome): boolean =>
  outcome.route === "refused" || (isPreviewed(outcome) && !outcome.report?.succeeded);

/** Prevents Markdown injection from a pull request: triple backticks are replaced, so no line can close the fence. */
function renderCodeBlock(lines: readonly string[], maxLength: number): string[] {
  if (lines.length === 0) return [];
  const includedLines: string[] = [];
  let remainingLength = maxLength;
  for (const line of lines) {
    const truncated = line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}...` : line;
    const text = truncated.replace(/\p{Cc}/gu, " ").replaceAll("```", "'''");
    remainingLength -= text.length + 1;
    if (remainingLength < 0) break;
    includedLines.push(text);
  }
  const truncationNotice =
    includedLines.length < lines.length ? [`and ${lines.length - includedLines.length} more lines`] : [];
  return [["```text", ...includedLines, ...truncationNotice, "```"].join("\n")];
}

function renderStatus(outcome: StackOutcome, { isFork, isFinal }: PreviewComment): string {
  const { route, report } = outcome;
  if (route === "refused") return "Refused:";
  if (route === "skipped") return "Not previewed:";
  if (route === "checked") {
    return `It passes \`check\`. ${isFork ? "A fork gets no preview." : "It is not in `PREVIEW_STACKS`."}`;
  }
  const codeSource = route === "approval" ? "The pull request's code" : "The base branch's code";
  if (report?.succeeded === false) return `**The preview failed.** ${codeSource} ran.`;
  if (report) return `${codeSource} ran.${report.losses.length + report.changes.length === 0 ? " No changes." : ""}`;
  if (isFinal) return "**No preview.** Its job was rejected, or failed early.";
  if (route === "preview") return "The preview is running.";
  return `The preview waits for approval in \`${getEnvironmentName(outcome)}\`, since it would get the stack's key:`;
}

function renderSummary({ outcomes }: PreviewComment, maxLength: number): string[] {
  const formatStackNames = (list: readonly StackOutcome[]): string =>
    list.map(({ stack }) => `\`${stack}\``).join(", ");
  const destructive = outcomes.filter(({ report }) => report?.losses.length);
  const safe = outcomes.filter(({ report }) => report?.succeeded && report.losses.length === 0);
  const unknown = outcomes.filter(({ report }) => !report?.succeeded);
  return [
    "## Rolled or deleted",
    ...destructive.flatMap((outcome) => [
      `**In ${formatStackNames([outcome])}:**`,
      ...renderCodeBlock(outcome.report?.losses ?? [], maxLength),
    ]),
    ...(safe.length > 0 ? [`Nothing in ${formatStackNames(safe)}.`] : []),
    ...(unknown.length > 0 ? [`Not known for ${formatStackNames(unknown)}: see below.`] : []),
  ];
}

export function renderComment(comment: PreviewComment): string {
  const maxLength = MAX_CONTENT_LENGTH / (4 * comment.outcomes.length);
  const sections = comment.outcomes.flatMap((outcome) => {
    const { messages = outcome.reasons, changes = [] } = outcome.report ?? {};
    const summary = `<details><summary>${changes.length} to create or update</summary>`;
    return [
      `### \`${outcome.stack}\``,
      renderStatus(outcome, comment),
      ...renderCodeBlock(messages, maxLength),
      ...(changes.length > 0 ? [summary, ...renderCodeBlock(changes, maxLength), "</details>"] : []),
    ];
  });
  const footer = `For ${comment.head}, merged into its base branch.`;
  return `${[COMMENT_MARKER, ...renderSummary(comment, 2 * maxLength), ...sections, footer].join("\n\n")}\n`;
}
