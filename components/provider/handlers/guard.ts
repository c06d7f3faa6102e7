/** Records the stack's project and region, before any other resource exists. Its properties never change. */
import type { Scope } from "../../clients/openstack/scope.ts";

export type GuardProps = Scope;

/** The program uses the id to detect whether an earlier run created it. */
export const create = async (_: GuardProps, { runId }: { runId: string }): Promise<{ id: string }> => ({ id: runId });

export const update = async (): Promise<undefined> => undefined;
