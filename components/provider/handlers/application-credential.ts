/** The cloud addons' credential. With the provider's resource, only its owner could run `refresh` and `destroy`. */
import * as pulumi from "@pulumi/pulumi";
import {
  type CreatedCredential,
  type CredentialArgs,
  createCredential,
  deleteCredential,
} from "../../clients/openstack/application-credentials.ts";
import type { CloudAccess } from "../../clients/openstack/client.ts";
import { type ProviderSettings, resolveAuthOptions } from "../../clients/openstack/credentials.ts";
import { login } from "../../clients/openstack/keystone.ts";
// Connects the log to the engine.
import "../progress.ts";

export interface ApplicationCredentialProps extends CredentialArgs {
  readonly clusterId: string;
  /** The provider's settings, for `remove`. Excludes the environment and clouds.yaml, which `remove` reads again. */
  readonly settings: ProviderSettings;
}

/** `made` is the stored name of the credential. */
type StoredProps = ApplicationCredentialProps & { readonly made: CreatedCredential };

export async function create(
  props: ApplicationCredentialProps,
  run: { cloud: CloudAccess },
): Promise<{ id: string; outs: object }> {
  const made = await createCredential(run.cloud, props);
  return { id: made.id, outs: { made } };
}

export const update = async ({ made }: StoredProps): Promise<object> => ({ made });

export async function remove({ settings, made }: StoredProps): Promise<void> {
  try {
    await deleteCredential(await login(resolveAuthOptions(settings)), made);
  } catch (error) {
    await pulumi.log.warn(
      `The cloud addons' old credential STILL WORKS. Have its owner, ${made.user.name}, log in with a password and run ` +
        `\`openstack application credential delete ${made.id}\`. ${(error as Error).message}`,
    );
  }
}
