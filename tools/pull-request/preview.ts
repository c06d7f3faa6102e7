/** Runs `pulumi preview` as a `TriageDecision` allows, in a temporary directory. */
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempDisposableSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { exportTree } from "./git.ts";
import { buildReport, collectSecrets, maskReport, type PreviewDigest, type PreviewReport } from "./report.ts";
import { resolveStackName } from "./stack-name.ts";
import { getStackFileName, type TriageDecision } from "./triage.ts";

function installDependencies(project: string, env: NodeJS.ProcessEnv): void {
  const lock = "package-lock.json";
  if (readFileSync(join(project, lock)).equals(readFileSync(lock))) {
    symlinkSync(resolve("node_modules"), join(project, "node_modules"));
  } else {
    execFileSync("npm", ["ci", "--ignore-scripts"], { cwd: project, env, stdio: "pipe" });
  }
}

/** The workflow sets every variable that some backend needs, and those whose secret is unset are empty. */
function buildEnvironment(directory: string): NodeJS.ProcessEnv {
  const { GITHUB_TOKEN: _, CLOUDS_YAML: clouds, ...rest } = process.env;
  const env = Object.fromEntries(Object.entries(rest).filter(([, value]) => value));
  if (!clouds) return env;
  const path = join(directory, "clouds.yaml");
  writeFileSync(path, clouds, { mode: 0o600 });
  return { ...env, OS_CLIENT_CONFIG_FILE: path };
}

const toErrorDiagnostics = (text: string): PreviewDigest["diagnostics"] & object => [
  { severity: "error", message: text },
];

function runPulumi(stack: string, cwd: string, env: NodeJS.ProcessEnv): PreviewReport {
  const args = ["preview", "--stack", stack, "--json", "--non-interactive", "--suppress-outputs"];
  const { status, stdout, stderr, error } = spawnSync("pulumi", args, {
    cwd,
    // A preview stores nothing, yet the engine would build a checkpoint at each step.
    env: { ...env, PULUMI_SKIP_CHECKPOINTS: "true" },
    encoding: "utf8",
    maxBuffer: 2 ** 29,
  });
  if (error) throw error;
  // With no stack or a wrong passphrase, Pulumi stops before it has a digest.
  const start = stdout.search(/^\{/m);
  const digest: PreviewDigest = start < 0 ? {} : JSON.parse(stdout.slice(start));
  const diagnostics = [...(digest.diagnostics ?? []), ...(status === 0 ? [] : toErrorDiagnostics(stderr))];
  return buildReport({ ...digest, diagnostics }, status === 0);
}

export function runPreview({ stack, file }: TriageDecision, tree: string): PreviewReport {
  const secrets = collectSecrets(process.env);
  using directory = mkdtempDisposableSync(join(tmpdir(), "openstack-k8s-"));
  try {
    const [project, env] = [join(directory.path, "project"), buildEnvironment(directory.path)];
    exportTree(tree, project);
    if (file !== undefined) writeFileSync(join(project, getStackFileName(stack)), file);
    installDependencies(project, env);
    return maskReport(runPulumi(resolveStackName(stack, project, env), project, env), secrets);
  } catch (error) {
    return maskReport(buildReport({ diagnostics: toErrorDiagnostics((error as Error).message) }, false), secrets);
  }
}
