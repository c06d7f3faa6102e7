import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createTempDirectory, runBash } from "./support/machine.ts";

test("with no flock on PATH, as on macOS, a lock holds until its descriptor is closed", async () => {
  const directory = createTempDirectory();
  writeFileSync(`${directory}/lock`, "");
  const script = `. scripts/lib/cache.sh; cd "$HOME"; ln -s "$(command -v perl)" perl
    probe_lock() { flock --nonblock lock echo free || echo held; }
    (PATH=$HOME lock_descriptor 9; probe_lock) 9< lock; probe_lock`;
  expect(await runBash(script, { HOME: directory })).toEqual({ status: 0, stdout: "held\nfree\n", stderr: "" });
});

test("a checkout with core.autocrlf, as on Windows, has LF in its scripts", async () => {
  const directory = createTempDirectory();
  const script = `cp .gitattributes scripts/with-node "$HOME"; cd "$HOME"; git init --quiet; git add .
    rm with-node; git -c core.autocrlf=true checkout --quiet with-node; git ls-files --eol with-node`;
  expect((await runBash(script, { HOME: directory })).stdout).toContain("w/lf");
});
