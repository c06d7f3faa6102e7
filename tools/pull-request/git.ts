/** The pull request as git objects. Nothing of it is checked out until `exportTree` is called. */
import { execFileSync, spawnSync } from "node:child_process";

export interface TreeEntry {
  readonly id: string;
  /** False for a symbolic link, a directory or a submodule. */
  readonly isFile: boolean;
  readonly bytes: number;
}

const runGit = (args: string[], env = process.env): Buffer =>
  execFileSync("git", args, { env, maxBuffer: 2 ** 30, stdio: "pipe" });
const splitRecords = (output: Buffer): string[] => output.toString().split("\0").filter(Boolean);

/** A fork's commit is on none of the branches that a clone has. The token is passed so that no file holds it. */
export function fetchCommit(commit: string, token: string | undefined): void {
  if (spawnSync("git", ["cat-file", "-e", `${commit}^{commit}`]).status === 0) return;
  const authEnv = token && {
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: "http.extraHeader",
    GIT_CONFIG_VALUE_0: `Authorization: Basic ${btoa(`x-access-token:${token}`)}`,
  };
  runGit(["fetch", "--no-tags", "--no-recurse-submodules", "origin", commit], { ...process.env, ...authEnv });
}

/** The tree that merging `head` into `base` would produce, or `undefined` if the two conflict. */
export function computeMergeTree(base: string, head: string): string | undefined {
  const args = ["merge-tree", "--write-tree", "--no-messages", base, head];
  const { status, stdout, stderr } = spawnSync("git", args, { encoding: "utf8", maxBuffer: 2 ** 30 });
  if (status === 0) return stdout.trim();
  if (status === 1 && stdout) return undefined;
  throw new Error(`git could not merge ${head}. It needs release 2.38 or later, and the whole history.\n${stderr}`);
}

export const listChangedPaths = (before: string, after: string): string[] =>
  splitRecords(
    runGit(["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", before, after]),
  );

export function findTreeEntry(tree: string, path: string): TreeEntry | undefined {
  const [record] = splitRecords(runGit(["ls-tree", "-z", "--long", tree, "--", path]));
  const [mode, , id, bytes] = record?.split(/\s+/) ?? [];
  return id ? { id, isFile: mode === "100644" || mode === "100755", bytes: Number(bytes) } : undefined;
}

export const readGitBlob = ({ id }: TreeEntry): Buffer => runGit(["cat-file", "blob", id]);

/** Writes the tree's files into `directory`. The clone's own files and index stay as they are. */
export function exportTree(tree: string, directory: string): void {
  const env = { ...process.env, GIT_INDEX_FILE: `${directory}.index` };
  runGit(["read-tree", tree], env);
  runGit(["checkout-index", "--all", `--prefix=${directory}/`], env);
}
