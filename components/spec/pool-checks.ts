/** Checks of what pools and rules name. */
import semver from "semver";
import type { ValidationError } from "./errors.ts";
import type { Spec } from "./schema.ts";
import { MIN_KUBERNETES_MINOR } from "./upstream.ts";

/** How many minor releases a kubelet may be older than the API server. */
export const MAX_KUBELET_SKEW = 3;

export function* validatePoolVersions({
  kubernetesVersion,
  minionPools = {},
}: Partial<Spec>): Iterable<ValidationError> {
  if (!kubernetesVersion) return;
  const minMinor = Math.max(MIN_KUBERNETES_MINOR, semver.minor(kubernetesVersion) - MAX_KUBELET_SKEW);
  for (const [name, { kubernetesVersion: value }] of Object.entries(minionPools)) {
    if (!value || semver.satisfies(value, `>=1.${minMinor}.0 <=${kubernetesVersion}`)) continue;
    const hint = `A kubelet may not be newer than the control plane, nor too old for it. Use 1.${minMinor}.0 to ${kubernetesVersion}.`;
    yield { key: `minionPools.${name}.kubernetesVersion`, value, hint };
  }
}

export function* validateRulePools({ network, minionPools }: Partial<Spec>): Iterable<ValidationError> {
  if (!network || !minionPools) return;
  for (const [index, { pools, nodes }] of network.rules.entries()) {
    const key = `network.rules[${index}].pools`;
    if (pools.length > 0 && nodes === "control-plane")
      yield { key, value: pools, hint: "nodes is control-plane, which is in no pool. Remove one of the two." };
    for (const value of pools.filter((pool) => !Object.hasOwn(minionPools, pool)))
      yield { key, value, hint: `There is no such pool. Use one of ${Object.keys(minionPools).join(", ")}.` };
  }
}
