/** Runs etcdctl in a control plane's etcd pod. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Pod } from "kubernetes-types/core/v1.js";
import { HOST_PKI_DIRECTORY } from "../../contracts/host-paths.ts";
import { getObjectName, isConditionTrue, type Kubernetes } from "./client.ts";
import { execInPod } from "./exec.ts";

const ETCDCTL = [
  "etcdctl",
  `--cacert=${HOST_PKI_DIRECTORY}/etcd/ca.crt`,
  `--cert=${HOST_PKI_DIRECTORY}/etcd/healthcheck-client.crt`,
  `--key=${HOST_PKI_DIRECTORY}/etcd/healthcheck-client.key`,
  "--dial-timeout=2s",
  "--command-timeout=4s",
];

/** etcdctl's JSON has 64-bit numbers for ids, which JavaScript would round. */
export const parseMembers = (table: string): EtcdMember[] =>
  table
    .trim()
    .split("\n")
    .map((row) => {
      const [id = "", , name = "", peerUrl = "", clientUrl = "", learner] = row.split(",").map((cell) => cell.trim());
      return { id, name, peerUrl, clientUrl, isLearner: learner === "true" };
    });

interface EtcdConnection {
  readonly run: (...args: string[]) => Promise<string>;
  readonly members: readonly EtcdMember[];
}

/** A pod whose server has just failed is still Ready, so the next pod is tried after this delay too. */
const HEDGE_DELAY_MS = 1000;

/** Lists the members through the first of these pods that responds. */
export async function connectToEtcd(kube: Kubernetes, pods: readonly Pod[]): Promise<EtcdConnection> {
  const done = new AbortController();
  const attempts = pods
    .filter(({ status }) => isConditionTrue(status?.conditions))
    .map(async (pod, index): Promise<EtcdConnection> => {
      await sleep(index * HEDGE_DELAY_MS, undefined, { signal: done.signal });
      const run = (...args: string[]): Promise<string> => execInPod(kube, getObjectName(pod), [...ETCDCTL, ...args]);
      return { run, members: parseMembers(await run("member", "list")) };
    });
  return Promise.any(attempts)
    .catch(({ errors }: AggregateError) => {
      throw new Error(`no etcd pod responds${errors.map((error) => `: ${error.message}`).join("")}`);
    })
    .finally(() => done.abort());
}

export interface EtcdMember {
  readonly id: string;
  /** Empty until it has started. */
  readonly name: string;
  readonly peerUrl: string;
  readonly clientUrl: string;
  readonly isLearner: boolean;
}
