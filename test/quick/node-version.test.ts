import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };

const minimumMajor = Number(manifest.engines.node.replace(">=", ""));
const binaries = Object.values(manifest.bin).map((distPath) => distPath.replace(/^dist\/(.*)js$/, "$1ts"));

test.for(["components/index.ts", "lifecycle.js", ...binaries])("%s rejects an older Node.js", (entry) => {
  const versionOverride = `data:text/javascript,Object.defineProperty(process.versions,"node",{value:"${minimumMajor - 1}.9.0"})`;
  const { status, stderr } = spawnSync(process.execPath, ["--import", versionOverride, entry], { encoding: "utf8" });
  expect(stderr).toContain(
    `needs Node.js ${minimumMajor} or later, and ${process.execPath} is ${minimumMajor - 1}.9.0`,
  );
  expect(status).toBe(1);
});
