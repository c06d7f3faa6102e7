/** Decides, with no secret and none of the pull request's code, what may happen to each stack. */
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve, sep } from "node:path";
import { checkStackFile } from "../../cli/stack-file.ts";
import { readStackYaml, type StackYaml } from "../../components/spec/stack-yaml.ts";
import { MAX_BYTES } from "../../components/util/yaml-file.ts";
import { computeMergeTree, findTreeEntry, listChangedPaths, readGitBlob, type TreeEntry } from "./git.ts";
import { listApprovalReasons, renderValidatedFile } from "./stack-change.ts";

export interface TriageInput {
  /** The commit whose code is trusted. */
  readonly base: string;
  readonly head: string;
  readonly isFork: boolean;
  /** The stacks that have GitHub environments for previews. */
  readonly stacks: readonly string[];
}

/**
 * - `preview`: the base's code runs immediately, on `file` if the stack file has changed.
 * - `approval`: the merged `tree` runs, once a reviewer approves.
 * - `checked`, `refused` and `skipped`: nothing runs.
 */
export interface TriageDecision {
  readonly stack: string;
  readonly route: "preview" | "approval" | "checked" | "refused" | "skipped";
  readonly reasons: readonly string[];
  readonly tree?: string;
  readonly file?: string;
}

export const STACK_NAME_PATTERN = /^\w[\w.-]{0,99}$/;
const MAX_FILES_CHECKED = 20;

export const getStackFileName = (stack: string): string => `Pulumi.${stack}.yaml`;

function parseStackName(path: string): string | undefined {
  const stack = /^Pulumi\.(.+)\.yaml$/.exec(path)?.[1];
  return stack && STACK_NAME_PATTERN.test(stack) ? stack : undefined;
}

/** No preview reads these paths. If one did, it would read the base branch's version. */
const isIgnoredPath = (path: string): boolean => /\.md$|^(docs|test)\/|^LICENSE$/.test(path);

/** Calls `use` with the path of a temporary copy of `entry`, named like the stack file. */
function withTemporaryFile<T>(stack: string, entry: TreeEntry, use: (path: string) => T): T {
  if (entry.bytes > MAX_BYTES) throw new Error(`${getStackFileName(stack)} is larger than the limit of 1 MiB.`);
  using directory = mkdtempDisposableSync(join(tmpdir(), "openstack-k8s-"));
  try {
    const path = resolve(directory.path, getStackFileName(stack));
    writeFileSync(path, readGitBlob(entry));
    return use(path);
  } catch (error) {
    throw new Error((error as Error).message.replaceAll(directory.path + sep, ""));
  }
}

function listValidationErrors(stack: string, entry: TreeEntry): string[] {
  try {
    withTemporaryFile(stack, entry, checkStackFile);
    return [];
  } catch (error) {
    return (error as Error).message.split("\n");
  }
}

function tryReadStackYaml(stack: string, entry: TreeEntry | undefined): StackYaml | undefined {
  try {
    return entry?.isFile ? withTemporaryFile(stack, entry, readStackYaml) : undefined;
  } catch {
    return undefined;
  }
}

function decideRoute(
  stack: string,
  change: TriageInput,
  merged: string,
  codePaths: readonly string[],
): Omit<TriageDecision, "stack"> {
  const name = getStackFileName(stack);
  const [before, after] = [findTreeEntry(change.base, name), findTreeEntry(merged, name)];
  if (!after && !before) return { route: "refused", reasons: [`There is no ${name}.`] };
  if (!after) return { route: "skipped", reasons: [`${name} is deleted. That destroys nothing.`] };

  const isPreviewed = !change.isFork && change.stacks.includes(stack);
  const requireApproval = (reasons: readonly string[]) => ({ route: "approval", reasons, tree: merged }) as const;
  // Changed code may know settings that the base's `check` does not.
  if (isPreviewed && codePaths.length > 0) return requireApproval(codePaths.map((path) => `${path} changed`));
  if (isPreviewed && isSameEntry(before, after)) return { route: "preview", reasons: [], tree: change.base };
  if (!after.isFile) {
    const reasons = [`${name} is not a regular file`];
    return isPreviewed ? requireApproval(reasons) : { route: "skipped", reasons };
  }

  const errors = listValidationErrors(stack, after);
  if (errors.length > 0) return { route: "refused", reasons: errors };
  if (!isPreviewed) return { route: "checked", reasons: [] };

  const [oldYaml, newYaml] = [tryReadStackYaml(stack, before), tryReadStackYaml(stack, after)];
  if (!oldYaml || !newYaml) return requireApproval([`The base branch has no ${name} to compare it with`]);
  const reasons = listApprovalReasons(oldYaml, newYaml);
  if (reasons.length > 0) return requireApproval(reasons);
  return { route: "preview", reasons, tree: change.base, file: renderValidatedFile(oldYaml, newYaml) };
}

const isSameEntry = (a: TreeEntry | undefined, b: TreeEntry): boolean => a?.id === b.id && a.isFile === b.isFile;

/** One decision for each previewed stack, and for each other whose file has changed. All jobs compute the same. */
export function triageStacks(change: TriageInput): TriageDecision[] {
  const merged = computeMergeTree(change.base, change.head);
  if (!merged) {
    const reasons = ["The pull request conflicts with its base branch. Merge or rebase it."];
    return change.stacks.map((stack) => ({ stack, route: "refused", reasons }));
  }
  const paths = listChangedPaths(change.base, merged);
  const codePaths = paths.filter((path) => !parseStackName(path) && !isIgnoredPath(path));
  const others = paths.flatMap((path) => parseStackName(path) ?? []).filter((stack) => !change.stacks.includes(stack));
  if (others.length > MAX_FILES_CHECKED) {
    throw new Error(`The pull request changes more than ${MAX_FILES_CHECKED} stack files. Split it.`);
  }
  return [...change.stacks, ...others].map((stack) => ({ stack, ...decideRoute(stack, change, merged, codePaths) }));
}
