import { getRuntimeLabel } from "../contracts/identifiers.ts";
import type { Manifest } from "../manifests/builders.ts";
import type { Spec } from "../spec/schema.ts";

export const listRuntimeHandlerNames = ({ minionPools }: Spec): string[] => [
  ...new Set(Object.values(minionPools).flatMap(({ runtimeHandlers }) => Object.keys(runtimeHandlers))),
];

/** Each class schedules its pods onto the nodes that have its handler. */
export const buildRuntimeClasses = (spec: Spec): Manifest[] =>
  listRuntimeHandlerNames(spec).map((name) => ({
    apiVersion: "node.k8s.io/v1",
    kind: "RuntimeClass",
    metadata: { name },
    handler: name,
    scheduling: { nodeSelector: { [getRuntimeLabel(name)]: "true" } },
  }));
