/** The provider ignores the auth type, so it would send a single sign-on password to Keystone as a local user's. */
import type { CloudEntry } from "./clouds-yaml.ts";
import { AccessError } from "./endpoints.ts";
import type { Auth } from "./keystone.ts";

const SUPPORTED_AUTH_TYPE = /^((v[23])?(password|token)|v3applicationcredential)$/i;

/** Throws if the credential that would be sent belongs to an auth type that the provider does not implement. */
export function validateAuthType(auth: Auth, entry: CloudEntry | undefined): void {
  const hasApplicationCredential = auth.applicationCredentialId || auth.applicationCredentialName;
  if (auth.token || (hasApplicationCredential && !auth.password)) return;
  const { OS_AUTH_TYPE, OS_AUTH_PLUGIN, OS_PASSWORD } = process.env;
  const usesVariables = !auth.password || auth.password === OS_PASSWORD;
  const authTypes = {
    "auth_type in clouds.yaml": entry?.auth_type,
    "auth_plugin in clouds.yaml": entry?.auth_plugin,
    ...(usesVariables && { OS_AUTH_TYPE, OS_AUTH_PLUGIN }),
  };
  for (const [source, authType] of Object.entries(authTypes)) {
    if (!authType || SUPPORTED_AUTH_TYPE.test(authType)) continue;
    throw new AccessError(
      `${source} is "${authType}", which the OpenStack provider does not support. No credential was sent. ` +
        "Set OS_TOKEN to the output of `openstack token issue -f value -c id`, with OS_PROJECT_ID beside it. " +
        "Or use the result of `openstack application credential create`, with no password set.",
    );
  }
}
