import { findNode, isReady } from "../model/node-state.ts";
import type { ObservedCluster } from "../model/observed-cluster.ts";
import type { Spec } from "../spec/schema.ts";
import { createsServer, isRolled, type NodePlan } from "./types.ts";

type UnorderedNodePlan = Omit<NodePlan, "after">;

type NodeAvailability = Pick<NodePlan, "nodeSpec" | "action" | "isDown">;

export const remainsDown = (node: NodeAvailability): boolean => node.isDown && !createsServer(node);

/** How many available nodes of a pool may be disrupted at once. Those that are down count against `maxUnavailable`. */
export const countAllowedDisruptions = (spec: Spec, members: readonly NodeAvailability[]): number =>
  (spec.minionPools[members[0]?.nodeSpec.pool ?? ""]?.maxUnavailable ?? 1) - members.filter(remainsDown).length;

/**
 * Computes each node's dependencies. New servers start in parallel. A rolling update starts only when every other node
 * has joined: the control plane first, then the minions that are already unavailable, then one pool at a time. With
 * `defersMinions` even new minions wait for the control plane, as in an upgrade: a kubelet may not be newer than an API server.
 */
export function orderNodes(
  spec: Spec,
  nodes: readonly UnorderedNodePlan[],
  defersMinions: boolean,
  cluster: ObservedCluster,
): NodePlan[] {
  const isUnavailable = ({ isDown, current }: UnorderedNodePlan): boolean =>
    isDown || !isReady(current) || Boolean(findNode(cluster, current?.name ?? "")?.isDraining);
  const after = new Map<UnorderedNodePlan, string[]>();
  const listIds = (group: readonly UnorderedNodePlan[]): string[] => group.map(({ nodeSpec }) => nodeSpec.id);
  const [controlPlanes, minions] = [true, false].map((role) =>
    nodes.filter(({ nodeSpec }) => nodeSpec.isControlPlane === role),
  ) as [UnorderedNodePlan[], UnorderedNodePlan[]];
  const deferredNodes = defersMinions ? minions.filter((node) => createsServer(node) && !isRolled(node)) : [];
  const deferredSet = new Set(deferredNodes);
  // A kept server's wait condition is a cheap dependency, and may still be pending from an interrupted run.
  let barrier = listIds(nodes.filter((node) => !isRolled(node) && !deferredSet.has(node)));

  const scheduleRollingUpdate = (group: readonly UnorderedNodePlan[], concurrency: number): void => {
    const queue = group.filter(isRolled).toSorted((a, b) => Number(isUnavailable(b)) - Number(isUnavailable(a)));
    for (const [index, node] of queue.entries()) {
      after.set(
        node,
        index < concurrency ? barrier : listIds(queue.slice(index - concurrency, index - concurrency + 1)),
      );
    }
    if (queue.length > 0) barrier = listIds(queue.slice(-concurrency));
  };

  scheduleRollingUpdate(controlPlanes, 1);
  if (controlPlanes.some(isRolled)) for (const node of deferredNodes) after.set(node, barrier);
  barrier = [...barrier, ...listIds(deferredNodes)];
  const pools = [...Map.groupBy(minions, ({ nodeSpec }) => nodeSpec.pool).values()];
  for (const isFirstPass of [true, false]) {
    for (const members of pools) {
      const group = members.filter((node) => isUnavailable(node) === isFirstPass);
      scheduleRollingUpdate(group, Math.max(1, countAllowedDisruptions(spec, members)));
    }
  }
  return nodes.map((node) => ({ ...node, after: after.get(node) ?? [] }));
}
