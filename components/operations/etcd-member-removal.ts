/** Removes an etcd member, with etcdctl in the pod of a remaining control plane. */

import type { Pod } from "kubernetes-types/core/v1.js";
import type { Kubernetes } from "../clients/kubernetes/client.ts";
import type { EtcdMember as Member } from "../clients/kubernetes/etcd.ts";
import { connectToEtcd } from "../clients/kubernetes/etcd.ts";
import { NonRetryableError } from "../clients/polling.ts";
import { SYSTEM_PATH } from "../contracts/kubernetes.ts";

/** The member to remove and the other voting members, as listed by one of the others. */
export class EtcdMemberRemoval {
  readonly #runEtcdctl: (...args: string[]) => Promise<string>;
  readonly #memberToRemove: Member | undefined;
  readonly #otherVoters: readonly Member[];

  private constructor(
    run: (...args: string[]) => Promise<string>,
    members: readonly Member[],
    node: string,
    address: string,
  ) {
    this.#runEtcdctl = run;
    this.#memberToRemove = members.find(({ name, peerUrl }) =>
      name ? name === node : new URL(peerUrl).hostname === address,
    );
    this.#otherVoters = members.filter((member) => member !== this.#memberToRemove && !member.isLearner);
  }

  static async prepare(kube: Kubernetes, node: string, address: string): Promise<EtcdMemberRemoval> {
    const pods = await kube.list<Pod>(`${SYSTEM_PATH}/pods`, { labelSelector: "component=etcd,tier=control-plane" });
    const otherPods = pods.filter(({ spec }) => spec?.nodeName !== node);
    if (otherPods.length === 0)
      throw new NonRetryableError(`${node} has etcd's only member, so it stays. Add a control plane first.`);
    const { run, members } = await connectToEtcd(kube, otherPods);
    return new EtcdMemberRemoval(run, members, node, address);
  }

  /** Why the other members would have no quorum after the removal, or `undefined` if they would have one. */
  async findDenialReason(): Promise<string | undefined> {
    if (!this.#memberToRemove || this.#memberToRemove.isLearner) return undefined;
    const probes = await Promise.allSettled(
      this.#otherVoters.map(({ clientUrl }) => this.#runEtcdctl("endpoint", "health", `--endpoints=${clientUrl}`)),
    );
    const healthyCount = probes.filter(({ status }) => status === "fulfilled").length;
    return healthyCount > probes.length / 2
      ? undefined
      : `only ${healthyCount} of the other ${probes.length} members are healthy`;
  }

  async remove(): Promise<void> {
    const [memberToRemove, leaderCandidate] = [this.#memberToRemove, this.#otherVoters[0]];
    if (!memberToRemove) return;
    // Avoids a leader election. It fails, harmlessly, unless `memberToRemove` is the leader.
    if (leaderCandidate && memberToRemove.clientUrl)
      await this.#runEtcdctl("move-leader", leaderCandidate.id, `--endpoints=${memberToRemove.clientUrl}`).catch(
        () => {},
      );
    await this.#runEtcdctl("member", "remove", memberToRemove.id);
  }
}
