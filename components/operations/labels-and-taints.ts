import type { Node } from "kubernetes-types/core/v1.js";
import pRetry from "p-retry";
import { hasStatus } from "../clients/http/request.ts";
import type { Kubernetes } from "../clients/kubernetes/client.ts";
import { LABELS } from "../contracts/identifiers.ts";
import type { Taint } from "../spec/node-specs.ts";

export interface LabelsAndTaints {
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: readonly Taint[];
}

/** The patch that sets the stack's labels and taints, removes those in `before`, and preserves all others. */
export function buildLabelsAndTaintsPatch(node: Node, before: LabelsAndTaints, after: LabelsAndTaints): object {
  const managedTaints = [...before.taints, ...after.taints];
  const unmanagedTaints = node.spec?.taints?.filter(
    (taint) => !managedTaints.some(({ key, effect }) => key === taint.key && effect === taint.effect),
  );
  const removedLabels = Object.fromEntries(Object.keys(before.labels).map((key) => [key, null]));
  const serverId = after.labels[LABELS.server];
  return {
    metadata: { resourceVersion: node.metadata?.resourceVersion, labels: { ...removedLabels, ...after.labels } },
    spec: {
      taints: [...(unmanagedTaints ?? []), ...after.taints],
      // The cloud controller identifies the server by `providerID`. It can be set only once.
      ...(serverId && !node.spec?.providerID && { providerID: `openstack:///${serverId}` }),
    },
  };
}

/**
 * Does nothing before the kubelet has registered. The stack must not create the Node: a kubelet that starts up to
 * find its Node without capacity rejects its own static pods, etcd among them.
 */
export async function applyLabelsAndTaints(
  kube: Kubernetes,
  name: string,
  before: LabelsAndTaints,
  after: LabelsAndTaints,
): Promise<void> {
  async function patchNode(): Promise<void> {
    const node = await kube.get<Node>(`/api/v1/nodes/${name}`);
    if (node) await kube.patch(`/api/v1/nodes/${name}`, buildLabelsAndTaintsPatch(node, before, after));
  }
  // The kubelet and several controllers write to a new Node at the same time.
  await pRetry(patchNode, {
    retries: 10,
    minTimeout: 20,
    factor: 1.3,
    shouldRetry: ({ error }) => hasStatus(error, 409),
  });
}
