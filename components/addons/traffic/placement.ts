import type { Affinity } from "kubernetes-types/core/v1.js";
import { LABELS } from "../../contracts/identifiers.ts";
import { getIngressNodes } from "../../spec/addons/traffic.ts";
import { CONTROL_PLANE } from "../../spec/nodes.ts";
import type { Spec } from "../../spec/schema.ts";

const getPoolOperator = (spec: Spec): string => (getIngressNodes(spec).role === "minion" ? "NotIn" : "In");

/** The nodes that can hold a VIP, as a label selector. */
export const buildIngressNodeSelector = (spec: Spec): string =>
  `${LABELS.pool},${LABELS.pool} ${getPoolOperator(spec).toLowerCase()} (${CONTROL_PLANE})`;

/** The same nodes, as a node affinity. On any other node, a pod behind a VIP would get no traffic. */
export function buildIngressNodeAffinity(spec: Spec): Affinity {
  const matchExpressions = [
    { key: LABELS.pool, operator: "Exists" },
    { key: LABELS.pool, operator: getPoolOperator(spec), values: [CONTROL_PLANE] },
  ];
  return {
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] } },
  };
}
