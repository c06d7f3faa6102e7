/** The project and region that a stack is in. With other credentials, every resource would seem to be deleted. */

import { OpenStack } from "./client.ts";
import { type ProviderSettings, resolveAuthOptions } from "./credentials.ts";
import { login } from "./keystone.ts";

export interface Scope {
  readonly projectId: string;
  /** Absent in a state from before it was recorded. */
  readonly region?: string | undefined;
}

export interface StoredScope extends Scope {
  /** Nothing from the environment or clouds.yaml, which are re-read on each run. */
  readonly settings: ProviderSettings;
}

const describeScope = ({ projectId, region }: Scope): string =>
  `project ${projectId}${region ? ` of region ${region}` : ""}`;

/** Regions can share one Nova, so only callers that see none of the cluster's servers act on a mismatch. */
export function describeMismatch(recorded: Scope, current: Scope): string | undefined {
  if (recorded.projectId === current.projectId && (recorded.region ?? current.region) === current.region)
    return undefined;
  return (
    `The cluster is in ${describeScope(recorded)}, but the credentials are for ${describeScope(current)}. ` +
    "Select the cluster's with OS_CLOUD, the OS_* variables or the stack's openstack: keys."
  );
}

/** For a handler that runs without the program. */
export const connectToCloud = async ({ settings }: Pick<StoredScope, "settings">): Promise<OpenStack> =>
  new OpenStack({ ...(await login(resolveAuthOptions(settings))), settings });
