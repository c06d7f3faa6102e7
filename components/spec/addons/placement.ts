/** The nodes on which each addon's pods can run. */
import { LABELS } from "../../contracts/identifiers.ts";
import { CONTROL_PLANE_TAINT } from "../../contracts/kubernetes.ts";
import type { ValidationError } from "../errors.ts";
import { listNodeSpecs, type NodeSpec, type Taint } from "../node-specs.ts";
import type { Spec } from "../schema.ts";
import { getGatewayAllowedCidrs } from "./gateway.ts";
import type { AddonPodSettings } from "./pods.ts";
import { getIngressNodes } from "./traffic.ts";

/**
 * - `every`: a pod on each node, whatever its taints.
 * - `any`: it tolerates the control plane's taint.
 * - `workers`: it does so only if no minion is schedulable.
 * - `ingress`: as `workers`, and only on nodes that can hold a VIP.
 */
const PLACEMENTS = {
  kubeProxy: "every",
  networkPolicy: "every",
  dns: "any",
  loadBalancers: "any",
  kubepush: "any",
  cloudController: "any",
  cinderCsi: "any",
  dashboard: "workers",
  monitoring: "workers",
  "monitoring.prometheus": "workers",
  ingress: "ingress",
  gateway: "ingress",
} as const;

export type AddonKey = keyof typeof PLACEMENTS;

/** With `addons.ingress.pool` expanded into a selector and tolerations. */
export function getPodSettings({ addons, minionPools }: Spec, key: AddonKey): AddonPodSettings {
  if (key === "monitoring.prometheus") return addons.monitoring.prometheus;
  const { pool, nodeSelector, tolerations } = addons.ingress;
  if (key !== "ingress" || !pool) return addons[key];
  return {
    ...addons.ingress,
    nodeSelector: { ...nodeSelector, [LABELS.pool]: pool },
    tolerations: [...tolerations, ...(minionPools[pool]?.taints ?? [])],
  };
}

function isEnabled(spec: Spec, key: AddonKey): boolean {
  const { monitoring } = spec.addons;
  if (key === "gateway") return getGatewayAllowedCidrs(spec) !== undefined;
  return key === "monitoring.prometheus"
    ? monitoring.enabled && monitoring.prometheus.enabled
    : spec.addons[key].enabled;
}

/** The kubelet or the cloud chooses these values, so any of them may match. */
const UNKNOWN_LABEL_KEY = /^(kubernetes\.io\/(os|arch)|topology\.kubernetes\.io\/zone)$/;

function matchesSelector(node: NodeSpec, selector: AddonPodSettings["nodeSelector"]): boolean {
  const labels: Record<string, string> = {
    ...(node.zone && { "topology.kubernetes.io/zone": node.zone }),
    ...(node.isControlPlane && { [CONTROL_PLANE_TAINT.key]: "" }),
    ...node.labels,
    [LABELS.pool]: node.pool,
  };
  return Object.entries(selector).every(([key, value]) =>
    key in labels ? labels[key] === value : UNKNOWN_LABEL_KEY.test(key),
  );
}

const isTolerated = (taint: Taint, tolerations: AddonPodSettings["tolerations"]): boolean =>
  taint.effect === "PreferNoSchedule" ||
  tolerations.some(
    ({ key = taint.key, operator, value = "", effect = taint.effect }) =>
      key === taint.key && effect === taint.effect && (operator === "Exists" || value === (taint.value ?? "")),
  );

export function listEligibleNodes(spec: Spec, key: AddonKey): NodeSpec[] {
  const [placement, { nodeSelector, tolerations }] = [PLACEMENTS[key], getPodSettings(spec, key)];
  const servesOnControlPlane = getIngressNodes(spec).role === "control-plane";
  const allTolerations = [
    ...tolerations,
    ...(placement === "any" || servesOnControlPlane ? [CONTROL_PLANE_TAINT] : []),
  ];
  return listNodeSpecs(spec).filter(
    (node) =>
      matchesSelector(node, nodeSelector) &&
      (placement !== "ingress" || node.isControlPlane === servesOnControlPlane) &&
      (placement === "every" || node.taints.every((taint) => isTolerated(taint, allTolerations))),
  );
}

const UNIT_FACTORS: Readonly<Record<string, number>> = {
  ...{ "": 1, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12 },
  ...{ Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 },
};

const parseQuantity = (text: string): number =>
  Number.parseFloat(text) * (UNIT_FACTORS[text.replace(/^[\d.]+/, "")] ?? 1);

function* validateLimits(key: AddonKey, { limits, requests }: AddonPodSettings): Iterable<ValidationError> {
  for (const name of ["cpu", "memory"] as const) {
    const value = limits[name];
    if (value === undefined || parseQuantity(value) >= parseQuantity(requests[name])) continue;
    const hint = `It is less than requests.${name}. Use ${requests[name]} or more, or lower that.`;
    yield { key: `addons.${key}.limits.${name}`, value, hint };
  }
}

function findSelectorError(spec: Spec, key: AddonKey): string | undefined {
  const eligibleCount = listEligibleNodes(spec, key).length;
  if (PLACEMENTS[key] === "every" && spec.network.cni === "routed" && eligibleCount < listNodeSpecs(spec).length)
    return "Every node of the routed pod network needs this addon. Select all of them.";
  if (eligibleCount > 0) return undefined;
  return PLACEMENTS[key] === "ingress" && getIngressNodes(spec).role === "control-plane"
    ? "With no untainted minion, only the control plane receives traffic. Add one, or select the control plane."
    : "It selects no node that can run the addon. Name a pool's labels, and tolerate that pool's taints.";
}

export function* validatePodSettings(partial: Partial<Spec>): Iterable<ValidationError> {
  const { addons, api, network, controlPlane, minionPools } = partial;
  if (!addons || !api || !network || !controlPlane || !minionPools) return;
  const spec = partial as Spec;
  for (const key of (Object.keys(PLACEMENTS) as AddonKey[]).filter((name) => isEnabled(spec, name))) {
    const settings = getPodSettings(spec, key);
    yield* validateLimits(key, settings);
    const hint = Object.keys(settings.nodeSelector).length > 0 && findSelectorError(spec, key);
    const pool = key === "ingress" && addons.ingress.pool;
    if (hint)
      yield { key: `addons.${key}.${pool ? "pool" : "nodeSelector"}`, value: pool || settings.nodeSelector, hint };
  }
}
