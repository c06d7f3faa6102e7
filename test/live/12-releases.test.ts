/** `RECORD=VERSION` stores the running stack as that release's. */
import { test } from "vitest";
import { expectNoReplacement, listReleases, previewRelease, readRelease, recordRelease } from "./support/releases.ts";
import { up } from "./support/stack.ts";

test.runIf(process.env.RECORD)("records a release", async () => {
  await up();
  await recordRelease(process.env.RECORD);
});

test.for(listReleases())("the current code changes no server of the stored stack %s", async (name) => {
  const release = readRelease(name);
  expectNoReplacement((await previewRelease(release)).steps, release.state);
});
