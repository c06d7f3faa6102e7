/** A pull request in a temp repository, and a fake of GitHub's comments API, to run the workflow's steps on. */
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { createTempDirectory, startHttpServer } from "./machine.ts";

const REPOSITORY = "team/clusters";
export const TOKEN = "the-token-of-the-job";

export function runGit(cwd, ...args) {
  const settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
  const env = { PATH: process.env.PATH };
  return execFileSync("git", [...settings, ...args], { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
}

/** Each file is its text, `{ link }`, or `null` to delete it. */
export function commitFiles(directory, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    rmSync(path, { force: true });
    if (typeof content === "string") writeFileSync(path, content);
    else if (content) symlinkSync(content.link, path);
  }
  runGit(directory, "add", "--all", "--", ...Object.keys(files));
  runGit(directory, "commit", "--quiet", "--allow-empty", "--message", "Change");
  return runGit(directory, "rev-parse", "HEAD");
}

export function createRepository(files) {
  const directory = createTempDirectory();
  runGit(directory, "init", "--quiet", "--initial-branch", "main");
  commitFiles(directory, files);
  return directory;
}

/** A commit on top of `main`, which stays checked out. */
export function commitDetached(directory, files) {
  runGit(directory, "switch", "--quiet", "--detach");
  const head = commitFiles(directory, files);
  runGit(directory, "switch", "--quiet", "main");
  return head;
}

export async function startFakeGitHub(comments = []) {
  const { url } = await startHttpServer(({ method, path, query, headers, body }) => {
    if (headers.authorization !== `Bearer ${TOKEN}`) return [401, {}];
    if (body?.body?.length > 65_536) return [422, {}];
    if (path === `/repos/${REPOSITORY}/issues/7/comments`) {
      const [size, page] = [Number(query.get("per_page")), Number(query.get("page"))];
      if (method === "GET") return [200, comments.slice((page - 1) * size, page * size)];
      comments.push({ id: comments.length + 1, user: { login: "github-actions[bot]" }, body: body.body });
      return [201, comments.at(-1)];
    }
    const comment = comments.find(({ id }) => path === `/repos/${REPOSITORY}/issues/comments/${id}`);
    return comment && method === "PATCH" ? Object.assign(comment, body) : [404, {}];
  });
  return { url, comments };
}

/** One run of the workflow. As in GitHub Actions, only `preview` gets the secrets, and only other steps the token. */
export function createWorkflowRun({ directory, head, api, stacks, secrets = {}, from = REPOSITORY }) {
  const temp = createTempDirectory();
  const [base, source] = [REPOSITORY, from].map((name) => ({ full_name: name }));
  const event = { pull_request: { number: 7, base: { repo: base }, head: { sha: head, repo: source } } };
  writeFileSync(`${temp}/event.json`, JSON.stringify(event));
  const common = {
    PATH: process.env.PATH,
    GITHUB_API_URL: api.url,
    GITHUB_EVENT_PATH: `${temp}/event.json`,
    GITHUB_OUTPUT: `${temp}/output`,
    RUNNER_TEMP: temp,
    PREVIEW_STACKS: stacks,
  };
  const runStep = (env, ...args) =>
    new Promise((done) => {
      const options = { cwd: directory, env: { ...common, ...env } };
      execFile(process.execPath, [resolve("tools/pull-request/main.ts"), ...args], options, (error, stdout, stderr) =>
        done({ status: error ? error.code : 0, log: stdout + stderr }),
      );
    });
  return {
    async triage() {
      const { status, log } = await runStep({ GITHUB_TOKEN: TOKEN }, "triage");
      if (status !== 0) throw new Error(log);
      return JSON.parse(readFileSync(common.GITHUB_OUTPUT, "utf8").replace("previews=", ""));
    },
    preview: (environment) => runStep(secrets, "preview", environment),
    report: () => runStep({ GITHUB_TOKEN: TOKEN }, "report"),
  };
}
