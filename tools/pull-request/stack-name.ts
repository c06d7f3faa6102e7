/** To Pulumi Cloud an unqualified stack name means the token's default organization, which may not be the stack's. */
import { spawnSync } from "node:child_process";

/** The name by which `pulumi` finds the project's stack. An unlisted stack stays unqualified, for Pulumi to report. */
export function resolveStackName(stack: string, cwd: string, env: NodeJS.ProcessEnv): string {
  if (!env.PULUMI_ACCESS_TOKEN) return stack;
  const args = ["stack", "ls", "--json", "--non-interactive"];
  const { status, stdout } = spawnSync("pulumi", args, { cwd, env, encoding: "utf8" });
  const names = status === 0 ? (JSON.parse(stdout) as { name: string }[]).map(({ name }) => name) : [];
  if (names.includes(stack)) return stack;
  const candidates = names.filter((name) => name.endsWith(`/${stack}`));
  if (candidates.length <= 1) return candidates[0] ?? stack;
  throw new Error(
    `PREVIEW_STACKS has "${stack}", which matches ${candidates.join(" and ")}. ` +
      "Set PULUMI_ACCESS_TOKEN to an access token of the stack's organization.",
  );
}
