import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Node } from "kubernetes-types/core/v1.js";
import { Controller, requireEnv } from "../runtime.ts";
import { diffRoutes, getDesiredRoutes, parseCurrentRoutes } from "./routes.ts";

const runIpRoute = (...args: string[]) => promisify(execFile)("ip", ["-4", "route", ...args]);

const controller = new Controller();
const nodes = controller.watch<Node>("/api/v1/nodes");

void controller.run(async () => {
  const current = parseCurrentRoutes((await runIpRoute("show")).stdout, requireEnv("POD_CIDR"));
  const failures: string[] = [];
  for (const change of diffRoutes(current, getDesiredRoutes(nodes.values(), requireEnv("NODE_NAME")))) {
    console.log(change.join(" "));
    // One node with an invalid address must not block the remaining route changes.
    await runIpRoute(...change).catch((error: Error) => failures.push(error.message));
  }
  if (failures.length > 0) throw new Error(failures.join(""));
});
