import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const MINUTE = 60_000;

/** The live scenarios share one cluster, and their file names give the order. */
class ByName extends BaseSequencer {
  override async sort(files: Parameters<BaseSequencer["sort"]>[0]) {
    return files.toSorted((a, b) => a.moduleId.localeCompare(b.moduleId));
  }
}

const LAB = {
  fileParallelism: false,
  testTimeout: 30 * MINUTE,
  hookTimeout: 15 * MINUTE,
  expect: { poll: { timeout: MINUTE, interval: 500 } },
};

export default defineConfig({
  test: {
    sequence: { sequencer: ByName },
    projects: [
      { test: { name: "quick", include: ["test/quick/**/*.test.ts"], isolate: false, testTimeout: MINUTE } },
      { test: { name: "live", include: ["test/live/*.test.ts"], ...LAB } },
      { test: { name: "conformance", include: ["test/conformance/*.test.ts"], ...LAB } },
      { test: { name: "chaos", include: ["test/chaos/*.test.ts"], ...LAB } },
    ],
  },
});
