/** The context of a GitHub Actions job, and the comments of its pull request. */
import { readFileSync } from "node:fs";
import { z } from "zod";
import { COMMENT_MARKER } from "./comment.ts";

const BOT_LOGIN = "github-actions[bot]";
const PAGE_SIZE = 100;

const repositorySchema = z.object({ full_name: z.string() });
const eventSchema = z.object({
  pull_request: z.object({
    number: z.int(),
    base: z.object({ repo: repositorySchema }),
    // A fork that was deleted has no repository.
    head: z.object({ sha: z.string().regex(/^[0-9a-f]{40,64}$/), repo: repositorySchema.nullable() }),
  }),
});

export interface PullRequest {
  readonly repository: string;
  readonly number: number;
  /** The commit that started this run. A later push starts another, which needs its own approval. */
  readonly head: string;
  readonly isFork: boolean;
}

export function requireEnv(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. This script runs in GitHub Actions: see docs/pipelines.md.`);
  return value;
}

export function readPullRequest(): PullRequest {
  const event = JSON.parse(readFileSync(requireEnv("GITHUB_EVENT_PATH"), "utf8"));
  const { number, base, head } = eventSchema.parse(event).pull_request;
  const repository = base.repo.full_name;
  return { repository, number, head: head.sha, isFork: head.repo?.full_name !== repository };
}

async function callGitHub(method: string, path: string, body?: object): Promise<unknown> {
  const response = await fetch(`${requireEnv("GITHUB_API_URL")}${path}`, {
    method,
    headers: {
      Accept: "application/vnd.github+json",
      Authorization: `Bearer ${requireEnv("GITHUB_TOKEN")}`,
      "Content-Type": "application/json",
    },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  });
  if (!response.ok)
    throw new Error(`GitHub answered ${method} ${path} with ${response.status}: ${await response.text()}`);
  return response.json();
}

interface IssueComment {
  readonly id: number;
  readonly body?: string;
  readonly user: { readonly login: string } | null;
}

/** Anyone can post the marker, so the author is checked too. */
async function findBotComment(path: string): Promise<IssueComment | undefined> {
  for (let page = 1; ; page += 1) {
    const comments = (await callGitHub("GET", `${path}?per_page=${PAGE_SIZE}&page=${page}`)) as IssueComment[];
    const botComment = comments.find(({ user, body }) => user?.login === BOT_LOGIN && body?.startsWith(COMMENT_MARKER));
    if (botComment || comments.length < PAGE_SIZE) return botComment;
  }
}

export async function putComment({ repository, number }: PullRequest, body: string): Promise<void> {
  const path = `/repos/${repository}/issues/${number}/comments`;
  const botComment = await findBotComment(path);
  if (botComment) await callGitHub("PATCH", `/repos/${repository}/issues/comments/${botComment.id}`, { body });
  else await callGitHub("POST", path, { body });
}
