/** A sample node's files, and a temp root directory in which its scripts run against fake system commands. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { listFilesByPart } from "../../../components/cloud-init/parts.ts";
import { buildSampleNode } from "../../../components/cloud-init/sample.ts";
import { readBootReport } from "../../../components/contracts/boot-report.ts";
import { getNodeSpec } from "../../../components/spec/node-specs.ts";
import { createTempDirectory, runBash } from "./machine.ts";
import { buildPoolSettings, buildSpec } from "./settings.ts";

export function buildNode(settings = {}, poolName = "web") {
  const spec = buildSpec({ ...buildPoolSettings({}), ...settings });
  return buildSampleNode(spec, getNodeSpec(spec, poolName, 0));
}

export const listNodeFiles = (node) => Object.values(listFilesByPart(node)).flat();
export const findNodeFile = (node, suffix) => listNodeFiles(node).find(({ path }) => path.endsWith(suffix))?.content;

const SYSTEM_COMMANDS = ["systemctl", "busctl", "shutdown", "reboot", "ctr", "curl"];

export function createNodeRoot(node) {
  const root = createTempDirectory();
  const relocate = (text) =>
    text
      .replace(/>+ *\/dev\/console/g, `>> ${root}/console`)
      .replace(/(?<=^|[\s="'])\/(etc|var|run|usr\/local)\//g, `${root}$&`);
  function write(path, content) {
    mkdirSync(dirname(root + path), { recursive: true });
    writeFileSync(root + path, relocate(content), { mode: 0o700 });
  }
  const read = (path) => (existsSync(root + path) ? readFileSync(root + path, "utf8") : undefined);
  const fakeCommand = (name, body = "") =>
    write(`/fake/${name}`, `#!/bin/sh\necho ${name} "$@" >> /var/commands\n${body}\n`);
  mkdirSync(`${root}/var`);
  for (const { path, content } of listNodeFiles(node)) write(path, content);
  for (const name of SYSTEM_COMMANDS) fakeCommand(name);
  return {
    write,
    read,
    fakeCommand,
    run: (script) => runBash(relocate(script), { PATH: `${root}/fake:${process.env.PATH}` }),
    readReport: () => readBootReport(read("/console") ?? ""),
  };
}
