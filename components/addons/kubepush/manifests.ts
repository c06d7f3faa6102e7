import { PUSH_API_GROUP } from "../../contracts/kubepush.ts";
import { buildPolicyRule, type Manifest } from "../../manifests/builders.ts";
import type { Spec } from "../../spec/schema.ts";
import { buildAuthorPolicy, buildStatusPolicy } from "./admission.ts";
import { PUSH_CRD } from "./crd.ts";
import { AGENT_NAME, buildAgentManifests, buildDispatcherManifests, KUBEPUSH_NAME } from "./workloads.ts";

const RBAC_GROUP = "rbac.authorization.k8s.io";

/** Aggregates `verbs` on Pushes into a default ClusterRole. `admin` includes `edit`, which includes `view`. */
const buildAggregatedRole = (role: string, ...verbs: string[]): Manifest => ({
  apiVersion: `${RBAC_GROUP}/v1`,
  kind: "ClusterRole",
  metadata: {
    name: `openstack-k8s:${KUBEPUSH_NAME}-${role}`,
    labels: { [`${RBAC_GROUP}/aggregate-to-${role}`]: "true" },
  },
  rules: [buildPolicyRule(PUSH_API_GROUP, ["pushes"], ...verbs)],
});

/** The Push CRD, its admission policies and roles, one dispatcher, and an agent on each node. */
export const buildKubepushManifests = (spec: Spec): Manifest[] => [
  PUSH_CRD,
  ...buildAuthorPolicy(),
  ...buildStatusPolicy(KUBEPUSH_NAME, AGENT_NAME),
  buildAggregatedRole("view", "get", "list", "watch"),
  buildAggregatedRole("edit", "create", "update", "patch", "delete", "deletecollection"),
  ...buildDispatcherManifests(spec),
  ...buildAgentManifests(spec),
];
