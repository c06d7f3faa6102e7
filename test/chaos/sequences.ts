/** The fault sequences of the campaign. The lab and the planner's model run the same ones, by seed. */
import * as fc from "fast-check";

const CONTROL_PLANES = ["control-plane-0", "control-plane-1", "control-plane-2"];
const MINIONS = ["default-0", "default-1"];

/** A change toggles one of these, so each sequence applies to the settings that result from the previous one. */
export const INITIAL_TOGGLES = { dnsReplicas: false, label: false, count: false, flavor: false };

export const VOLUME = { path: "/mnt/data", sizeGiB: 1, cinder: true };

export const buildSettings = ({ dnsReplicas, label, count, flavor, replaceNodes = [] }) => ({
  replaceNodes,
  addons: { dns: { replicas: dnsReplicas ? 1 : 2 } },
  minionPools: {
    default: {
      count: count ? 3 : 2,
      labels: label ? { tier: "web" } : {},
      flavor: flavor ? "m1.medium" : "m1.small",
      nodes: { 0: { localVolumes: { data: VOLUME } } },
    },
  },
});

const nodeId = fc.oneof(
  { weight: 2, arbitrary: fc.constantFrom(...MINIONS) },
  { weight: 1, arbitrary: fc.constantFrom(...CONTROL_PLANES) },
);
/** Taken modulo the length of a sorted list. */
const index = fc.integer({ min: 0, max: 9999 });
/** From the first operation that the engine starts. */
const delaySeconds = fc.integer({ min: 0, max: 20 });

const buildWeightedFault = (weight, type, fields = {}) => ({
  weight,
  arbitrary: fc.record({ type: fc.constant(type), ...fields }),
});

const fault = fc.oneof(
  buildWeightedFault(3, "deleteServer", { nodeId }),
  buildWeightedFault(3, "stopServer", { nodeId }),
  buildWeightedFault(2, "deletePort", { nodeId }),
  buildWeightedFault(2, "deleteVirtualPort", { owner: fc.constantFrom("api", "ingress") }),
  buildWeightedFault(2, "deleteFloatingIp", { owner: fc.constantFrom("api", "ingress", "ingress") }),
  buildWeightedFault(3, "deleteRule", { index }),
  buildWeightedFault(3, "deleteNode", { nodeId }),
  buildWeightedFault(5, "deleteObject", { index }),
  buildWeightedFault(5, "changeSetting", { key: fc.constantFrom(...Object.keys(INITIAL_TOGGLES)) }),
  buildWeightedFault(2, "replaceNode", { nodeId }),
);

const interruption = fc.record({ type: fc.constantFrom("interruptUp", "killUp"), delaySeconds });

/** Three control planes tolerate one fault. With two, the documented step is a restore. A new API address rolls them. */
const affectsControlPlane = (step) =>
  CONTROL_PLANES.includes(step.nodeId) || (step.type === "deleteFloatingIp" && step.owner === "api");

const sequence = fc
  .tuple(
    fc.array(fault, { minLength: 1, maxLength: 2 }),
    fc.option(fc.tuple(interruption, fc.array(fc.oneof(fault, fc.constant({ type: "revert" })), { maxLength: 1 })), {
      freq: 2,
    }),
  )
  .map(([faults, rest]) => [...faults, ...(rest?.flat() ?? [])])
  .filter((steps) => steps.filter(affectsControlPlane).length <= 1);

export const generateSequence = async (seed) => (await fc.sample(fc.noBias(sequence), { seed, numRuns: 1 }))[0];

export const describeSequence = (steps) => steps.map((step) => Object.values(step).join(" ")).join(", ");
