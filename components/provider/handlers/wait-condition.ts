import { getOrStartJoin, type JoinArgs } from "../../operations/join.ts";
import { showStatus } from "../progress.ts";
import { getSession } from "../session.ts";

export interface WaitConditionProps {
  readonly clusterId: string;
  readonly serverId: string;
}

export async function create({ clusterId, serverId }: WaitConditionProps, run: JoinArgs): Promise<{ id: string }> {
  await getOrStartJoin(getSession(clusterId), run, showStatus);
  return { id: serverId };
}

/** A change of `serverId` is a replacement, and nothing else is stored. */
export const update = async (): Promise<undefined> => undefined;
