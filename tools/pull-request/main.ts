/** The three steps of .github/workflows/preview.yml. Each runs in a clone of the base branch. */
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { reportFailure } from "../../cli/output.ts";
import { getEnvironmentName, hasFailed, isPreviewed, renderComment, type StackOutcome } from "./comment.ts";
import { fetchCommit } from "./git.ts";
import { type PullRequest, putComment, readPullRequest, requireEnv } from "./github.ts";
import { runPreview } from "./preview.ts";
import { reportSchema } from "./report.ts";
import { STACK_NAME_PATTERN, type TriageDecision, triageStacks } from "./triage.ts";

const USAGE = "Usage: node tools/pull-request/main.ts triage | preview ENVIRONMENT | report";

const getReportsDirectory = (): string => join(requireEnv("RUNNER_TEMP"), "previews");
const getReportPath = (stack: string): string => join(getReportsDirectory(), `${stack}.json`);

function listPreviewedStacks(): string[] {
  const stacks = (process.env.PREVIEW_STACKS ?? "").split(/[\s,]+/).filter(Boolean);
  const invalidName = stacks.find((stack) => !STACK_NAME_PATTERN.test(stack));
  if (invalidName)
    throw new Error(`PREVIEW_STACKS has "${invalidName}". Use the stacks' bare names, such as: staging prod`);
  return [...new Set(stacks)];
}

async function postComment(request: PullRequest, outcomes: readonly StackOutcome[], isFinal: boolean): Promise<void> {
  if (outcomes.length > 0) await putComment(request, renderComment({ ...request, outcomes, isFinal }));
}

async function runTriageStep(request: PullRequest, decisions: readonly TriageDecision[]): Promise<void> {
  const jobs = decisions
    .filter(isPreviewed)
    .map((candidate) => ({ stack: candidate.stack, environment: getEnvironmentName(candidate) }));
  appendFileSync(requireEnv("GITHUB_OUTPUT"), `previews=${JSON.stringify(jobs)}\n`);
  await postComment(request, decisions, false);
}

/** Selects the decision by the job's `environment`, so changed code cannot run in one that requires no approval. */
function runPreviewStep(environment: string, decisions: readonly TriageDecision[]): void {
  const decision = decisions.find((candidate) => getEnvironmentName(candidate) === environment);
  if (!decision?.tree) throw new Error(`This pull request may not be previewed in the environment ${environment}.`);
  const report = runPreview(decision, decision.tree);
  mkdirSync(getReportsDirectory(), { recursive: true });
  writeFileSync(getReportPath(decision.stack), JSON.stringify(report));
  // A line of the log that starts with :: is a command to the runner, and JSON has no such line.
  console.log(JSON.stringify(report, null, 2).replaceAll("##[", "# #["));
  if (!report.succeeded) throw new Error(`The preview of ${decision.stack} failed.`);
}

async function runReportStep(request: PullRequest, decisions: readonly TriageDecision[]): Promise<void> {
  const outcomes = decisions.map((decision): StackOutcome => {
    const path = getReportPath(decision.stack);
    if (!isPreviewed(decision) || !existsSync(path)) return decision;
    return { ...decision, report: reportSchema.parse(JSON.parse(readFileSync(path, "utf8"))) };
  });
  await postComment(request, outcomes, true);
  const failed = outcomes.filter(hasFailed).map(({ stack }) => stack);
  if (failed.length > 0) throw new Error(`Failed: ${failed.join(", ")}. The pull request's comment says why.`);
}

async function runStep(): Promise<void> {
  const [step = "", environment = ""] = parseArgs({ allowPositionals: true }).positionals;
  if (!["triage", "preview", "report"].includes(step)) throw new Error(USAGE);
  const request = readPullRequest();
  fetchCommit(request.head, process.env.GITHUB_TOKEN);
  const decisions = triageStacks({ ...request, base: "HEAD", stacks: listPreviewedStacks() });
  if (step === "triage") await runTriageStep(request, decisions);
  else if (step === "preview") runPreviewStep(environment, decisions);
  else await runReportStep(request, decisions);
}

await runStep().catch(reportFailure);
