/** Applies an addon's `limits`, `nodeSelector` and `tolerations` to its workloads. */
import type { DeploymentSpec } from "kubernetes-types/apps/v1.js";
import type { PodSpec } from "kubernetes-types/core/v1.js";
import type { Manifest } from "../manifests/builders.ts";
import { type AddonKey, getPodSettings, listEligibleNodes } from "../spec/addons/placement.ts";
import type { AddonPodSettings } from "../spec/addons/pods.ts";
import type { Spec } from "../spec/schema.ts";

const hasEntries = (value: object): boolean => Object.keys(value).length > 0;

function addLimits(pod: PodSpec, { limits, requests }: AddonPodSettings): PodSpec {
  const containers = pod.containers.map((container) => {
    const { resources } = container;
    if (!hasEntries(limits) || resources?.requests !== requests) return container;
    return { ...container, resources: { ...resources, limits: { ...resources.limits, ...limits } } };
  });
  return { ...pod, containers };
}

const addPlacement = (pod: PodSpec, { nodeSelector, tolerations }: AddonPodSettings): PodSpec => ({
  ...pod,
  ...(hasEntries(nodeSelector) && { nodeSelector }),
  ...(tolerations.length > 0 && { tolerations: [...(pod.tolerations ?? []), ...tolerations] }),
});

/** On a single node, a second replica would stay Pending, and a budget would block that node's drain. */
function fitSingleNode(manifest: Manifest): Manifest {
  const spec = manifest.spec as DeploymentSpec & { minAvailable?: number };
  if (manifest.kind === "PodDisruptionBudget" && spec.minAvailable)
    return { ...manifest, spec: { ...spec, minAvailable: 0 } };
  if (manifest.kind !== "Deployment") return manifest;
  const { topologySpreadConstraints: _, ...pod } = spec.template.spec as PodSpec;
  return { ...manifest, spec: { ...spec, replicas: 1, template: { ...spec.template, spec: pod } } };
}

/** The selector and tolerations are for the Deployments, or for the DaemonSet of an addon that has none. */
export function applyUserPodSettings(manifests: readonly Manifest[], spec: Spec, key: AddonKey): Manifest[] {
  const settings = getPodSettings(spec, key);
  const placedKind = manifests.some(({ kind }) => kind === "Deployment") ? "Deployment" : "DaemonSet";
  const configured = manifests.map((manifest) => {
    if (manifest.kind !== "Deployment" && manifest.kind !== "DaemonSet") return manifest;
    const workload = manifest.spec as DeploymentSpec;
    const limited = addLimits(workload.template.spec as PodSpec, settings);
    const pod = manifest.kind === placedKind ? addPlacement(limited, settings) : limited;
    return { ...manifest, spec: { ...workload, template: { ...workload.template, spec: pod } } };
  });
  const hasSingleNode = hasEntries(settings.nodeSelector) && listEligibleNodes(spec, key).length === 1;
  return hasSingleNode ? configured.map(fitSingleNode) : configured;
}
