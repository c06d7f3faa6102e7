import { SettingsError } from "../../../components/spec/errors.ts";
import { parseSpec } from "../../../components/spec/parse.ts";

export const REQUIRED_SETTINGS = {
  kubernetesVersion: "1.34.3",
  image: "debian-13",
  flavor: "m1.medium",
  api: { allowedCidrs: ["198.51.100.0/24"] },
};

/** For fast-check: the same cases on every run. */
export const SEEDED_RUNS = { seed: 20_270_102, numRuns: 60 };

export const buildSpec = (settings = {}) => parseSpec({ ...REQUIRED_SETTINGS, ...settings }, "dev");

/** The SettingsError that `action` throws. */
export function catchSettingsError(action) {
  try {
    action();
  } catch (error) {
    if (error instanceof SettingsError) return error;
    throw error;
  }
  throw new Error("It was not refused");
}

/** Settings with one pool, `web`. */
export const buildPoolSettings = (settings) => ({ minionPools: { web: { count: 1, ...settings } } });
