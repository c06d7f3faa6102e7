import { readFileSync } from "node:fs";
import { readScript } from "../../../components/cloud-init/files.ts";
import { readBootReport } from "../../../components/contracts/boot-report.ts";
import { createTempDirectory, runBash } from "./machine.ts";

/** The boot scripts' functions, as a node gets them, with one temp directory for their paths and the console. */
export function createBootShell() {
  const directory = createTempDirectory();
  const scripts = ["report.sh", "install.sh", "join.sh", "control-plane.sh"].map(readScript).join("");
  const functions = scripts
    .replace(/>+ *\/dev\/console/g, '>> "$LOGS/console"')
    .replace(/\/(etc\/kubernetes|var\/lib\/(kubelet|etcd))/g, directory);
  if (functions.includes("/dev/console")) throw new Error("The scripts would write to this machine's console");
  const variables = { ARCH: "amd64", CONFIG: directory, LOGS: directory, RUN: directory, WORK: directory };
  return {
    directory,
    run: (script, env = {}) =>
      runBash(`${functions}\nSECRETS=()\nprint_crash_logs() { :; }\n${script}`, { ...variables, ...env }),
    report: () => readBootReport(readFileSync(`${directory}/console`, "utf8")),
  };
}
