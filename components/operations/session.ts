import type { Node } from "kubernetes-types/core/v1.js";
import type { Informer } from "../clients/kubernetes/informer.ts";
import { AbortedError } from "../clients/polling.ts";
import type { BootMonitorPool } from "./boot-monitor.ts";

interface Failure {
  readonly subject: string;
  /** The error, until a handler reports it. A join can start before its handler, which may then never run. */
  unreportedError?: unknown;
}

/** What the concurrent operations on one cluster share during a run. */
export class ClusterSession {
  /** By server id. */
  readonly joins = new Map<string, Promise<void>>();
  /** These two are created on first use, so that a run with no changes loads neither. */
  bootMonitors: BootMonitorPool | undefined;
  nodeInformer: Informer<Node> | undefined;
  /** The first of this run. The engine waits for every running handler before it reports one. */
  #failure: Failure | undefined;

  abortIfFailed(): void {
    if (!this.#failure) return;
    throw new AbortedError(
      `Stopped waiting, because ${this.#failure.subject} failed. The next \`pulumi up\` resumes from here.`,
    );
  }

  /** Runs a wait. If it fails, the cluster's other waits abort. */
  async runWithFailFast(subject: string, wait: () => Promise<void>): Promise<void> {
    try {
      await wait();
    } catch (error) {
      this.#failure ??= { subject, unreportedError: error };
      throw error;
    }
  }

  /** The error for a failed handler to report. The first to end reports the root cause, whichever handler threw it. */
  selectErrorToReport(error: unknown): unknown {
    const failure = this.#failure;
    if (!failure || !(error instanceof AbortedError || error === failure.unreportedError)) return error;
    const report = failure.unreportedError ?? error;
    failure.unreportedError = undefined;
    return report;
  }
}
