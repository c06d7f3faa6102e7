/**
 * Pulumi's Kubernetes provider copies its kubeconfig into the temporary directory and never removes it. Its Helm charts
 * read that copy, so it is deleted when the run ends: a separate process detects that even if the run is killed.
 */

import { spawn } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { getStackUserName } from "../contracts/identifiers.ts";

export function scheduleKubeconfigCleanup(clusterId: string): void {
  const args = [import.meta.filename, clusterId];
  spawn(process.execPath, args, { detached: true, stdio: ["pipe", "ignore", "ignore"] }).unref();
}

function deleteKubeconfigs(clusterId: string): void {
  for (const name of readdirSync(tmpdir()).filter((name) => /^kubeconfig\d+$/.test(name))) {
    const path = join(tmpdir(), name);
    try {
      if (lstatSync(path).isFile() && readFileSync(path, "utf8").includes(getStackUserName(clusterId))) rmSync(path);
    } catch {
      // Owned by another user, or deleted by another run.
    }
  }
}

// stdin closes when the parent process exits.
if (import.meta.main) void text(process.stdin).then(() => deleteKubeconfigs(String(process.argv[2])));
