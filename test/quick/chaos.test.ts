/** The lab's fault sequences against the planner alone. */
import { expect, test } from "vitest";
import { changesNodes } from "../../components/plan/types.ts";
import { SettingsError } from "../../components/spec/errors.ts";
import { buildSettings, describeSequence, generateSequence, INITIAL_TOGGLES, VOLUME } from "../chaos/sequences.ts";
import { ClusterModel } from "./support/cluster-model.ts";
import { buildEmptyState, findServer } from "./support/observed-state.ts";
import { buildSpec } from "./support/settings.ts";

const SEEDS_PER_TEST = 500;
const FLAVORS = ["m1.small", "m1.medium"].map((name) => ({
  id: `id-${name}`,
  name,
  cores: 2,
  ramMiB: 4096,
  diskGiB: 40,
}));
const CINDER_VOLUME = { id: "volume", nodeId: "default-0", path: VOLUME.path, sizeGiB: VOLUME.sizeGiB };

const specs = new Map();
const getSpec = ({ replaceNodes = [], ...toggles }) => ({
  ...specs.getOrInsertComputed(JSON.stringify(toggles), () => buildSpec(buildSettings(toggles))),
  replaceNodes,
});

/** Returns the rejection, if there is one. */
function runUp(model, toggles, operationLimit = Number.POSITIVE_INFINITY) {
  try {
    model.up(getSpec(toggles)).take(operationLimit).toArray();
    return undefined;
  } catch (error) {
    if (error instanceof SettingsError) return error.message;
    throw error;
  }
}

/** Returns the model, and the settings that the sequence ends with. */
function runSequence(steps, hasRootDiskClaim) {
  const cloud = { flavors: FLAVORS, cinder: { types: [], zones: [] }, volumes: [CINDER_VOLUME] };
  const model = new ClusterModel(buildSettings(INITIAL_TOGGLES), buildEmptyState(cloud));
  model.claims.set(CINDER_VOLUME.id, ["default/store"]);
  if (hasRootDiskClaim) model.claims.set(findServer(model, "default-1").id, ["default/cache"]);
  let toggles = INITIAL_TOGGLES;
  for (const step of steps) {
    if (step.type === "changeSetting") toggles = { ...toggles, [step.key]: !toggles[step.key] };
    else if (step.type === "replaceNode")
      toggles = { ...toggles, replaceNodes: [findServer(model, step.nodeId)?.name ?? ""] };
    else if (step.type === "revert") toggles = INITIAL_TOGGLES;
    else if ("delaySeconds" in step) runUp(model, toggles, step.delaySeconds);
    else model.injectFault(step);
  }
  return { model, toggles };
}

async function forEachSequence(firstSeed, check) {
  for (let seed = firstSeed; seed < firstSeed + SEEDS_PER_TEST; seed++) {
    const steps = await generateSequence(seed);
    try {
      check(steps);
    } catch (error) {
      throw new Error(`Seed ${seed} (${describeSequence(steps)}): ${error.message}`, { cause: error });
    }
  }
}

test.for([1, 501, 1001, 1501])("the sequences from seed %i converge by the documented step", (firstSeed) =>
  forEachSequence(firstSeed, (steps) => {
    const { model, toggles } = runSequence(steps, false);
    const rejection = runUp(model, toggles);
    const stopped = model.cloud.servers.filter(({ status }) => status === "SHUTOFF");
    if (rejection) expect(rejection).toContain("Start what is down");
    for (const server of stopped) server.status = "ACTIVE";
    if (stopped.length > 0) expect(runUp(model, toggles)).toBeUndefined();

    const plan = model.preview(getSpec(toggles));
    expect([changesNodes(plan), plan.findings, plan.network.missingRules.size]).toEqual([false, [], 0]);
    const counts = [model.cloud.servers.length, model.nodes.size, model.records.size, model.cloud.ports.length - 2];
    expect(counts).toEqual(Array(4).fill(plan.nodes.size));
    expect([model.members.size, model.cloud.floatingIps.length, plan.removedVolumes]).toEqual([3, 2, []]);
  }),
);

test.for([1, 501])("from seed %i, only a requested change is rejected for a bound volume on a root disk", (firstSeed) =>
  forEachSequence(firstSeed, (steps) => {
    const { model, toggles } = runSequence(steps, true);
    const isRequested = toggles.flavor || toggles.replaceNodes !== undefined;
    // The model fails any deletion of that server.
    expect(runUp(model, toggles) ?? "").toMatch(isRequested ? /^$|discardLocalData|Start what is down/ : /^$/);
  }),
);
