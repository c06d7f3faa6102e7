import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";

const PROVIDER_SCRIPT = `await import("openstack-k8s/lifecycle");
  setTimeout(() => console.log("started"), 500);
  setTimeout(() => console.log("still running"), 10_000);`;

/** As Pulumi's engine does: a pipe on stdin, a new process group, and a launcher that does not exec. */
const ENGINE_SCRIPT = `require("node:child_process").spawn(
  "sh", ["-c", '"$0" --input-type=module --eval "$1"; exit', process.execPath, process.argv[1]],
  { detached: true, stdio: ["pipe", "inherit", "inherit"] })`;

test("the dynamic provider exits when the engine is killed, although its launcher survives", async () => {
  const engine = spawn(process.execPath, ["--eval", ENGINE_SCRIPT, PROVIDER_SCRIPT]);
  expect(String(await once(engine.stdout, "data"))).toBe("started\n");
  const remainingOutput = text(engine.stdout);
  engine.kill("SIGKILL");
  expect(await remainingOutput).toBe("");
});
