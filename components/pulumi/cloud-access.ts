/** Finds the token, endpoints and TLS settings that the OpenStack provider itself uses. */

import * as openstack from "@pulumi/openstack";
import * as pulumi from "@pulumi/pulumi";
import { hasStatus } from "../clients/http/request.ts";
import type { CloudAccess } from "../clients/openstack/client.ts";
import {
  type ProviderSettings,
  resolveAuthOptions,
  resolveConnection,
  SETTING_KEYS,
} from "../clients/openstack/credentials.ts";
import { AccessError, resolveEndpoints, toIdentityV3Url } from "../clients/openstack/endpoints.ts";
import { authenticate } from "../clients/openstack/keystone.ts";
import { createPlainError } from "./errors.ts";
import { awaitOutput } from "./outputs.ts";
import { PLUGIN_OPTIONS } from "./plugin.ts";

const checkedProviders = new WeakSet<pulumi.ProviderResource>();

/** A provider's `version` option is private to the SDK, so with a later SDK this check may become a no-op. */
async function checkPluginVersion(provider: pulumi.ProviderResource): Promise<void> {
  const version = String(Reflect.get(provider, "__version"));
  if (checkedProviders.has(provider) || !/^v?[0-4]\./.test(version)) return;
  checkedProviders.add(provider);
  const hint = `Set the provider's option { version: "${PLUGIN_OPTIONS.version}" }.`;
  await pulumi.log.warn(
    `The cluster is written for version 5 of the OpenStack plugin, not ${version}. ${hint}`,
    provider,
  );
}

/** The arguments of the provider passed to `parent`, or else the stack's `openstack:` keys; never both. */
async function getProviderSettings(parent: pulumi.Resource): Promise<ProviderSettings> {
  const provider = parent.getProvider("openstack:index:Provider");
  if (provider) await checkPluginVersion(provider);
  const config = new pulumi.Config("openstack");
  const values = await Promise.all(
    SETTING_KEYS.map(async (key) => {
      // Every argument is an Output of the provider, though its class declares only the strings.
      const value: unknown = provider ? await awaitOutput(pulumi.output(Reflect.get(provider, key))) : config.get(key);
      return [key, typeof value === "string" ? value : JSON.stringify(value ?? undefined)];
    }),
  );
  return Object.fromEntries(values.filter(([, value]) => value));
}

/**
 * Repeats the provider's login after `getAuthScope` has failed. Only that call needs Keystone in the region's service
 * catalog. Any other failure is explained here, since the provider's error does not always reach the program.
 */
async function loginDirectly(settings: ProviderSettings, { message }: Error): Promise<CloudAccess> {
  const credentials = resolveAuthOptions(settings);
  const { access, hasIdentityEndpoint } = await authenticate(credentials).catch((error: Error) => {
    if (error instanceof AccessError) throw error;
    // Keystone returns 404 for an application credential that does not exist.
    const reason = hasStatus(error, 401, 404)
      ? "Keystone rejects the credentials. Where a cloud is named, those in clouds.yaml come before all others."
      : `Keystone at ${credentials.authUrl} cannot be reached. Check that URL, HTTPS_PROXY and NO_PROXY.`;
    throw new AccessError(`${reason}\n${error.message}`);
  });
  if (!hasIdentityEndpoint) return { ...access, settings };
  const hint = credentials.auth.token ? " A token needs OS_PROJECT_ID beside it, or else OS_ALLOW_REAUTH=false." : "";
  throw new AccessError(
    `Keystone accepts the credentials, but the OpenStack provider failed.${hint}\n${message}`.trim(),
  );
}

async function resolveCloudAccess(parent: pulumi.Resource): Promise<CloudAccess> {
  const settings = await getProviderSettings(parent);
  const { tls, ...endpointOptions } = resolveConnection(settings);
  const scope = await openstack.identity
    .getAuthScope({ name: "openstack-k8s", setTokenId: true }, { parent, ...PLUGIN_OPTIONS })
    .catch((error: Error) => ({ error }));
  if (scope && "error" in scope) return loginDirectly(settings, scope.error);
  if (!scope?.tokenId) {
    throw new AccessError(
      "The OpenStack provider's arguments are not known yet, so this preview cannot look at the cloud. " +
        "Create what they come from first, with `pulumi up --target`, or pass --skip-preview.",
    );
  }
  if (!scope.projectId) throw new AccessError("The credentials name no project. Set OS_PROJECT_ID or its equivalent.");
  const located = resolveEndpoints(scope.serviceCatalogs, { ...endpointOptions, region: scope.region });
  const identity = located.identity ?? toIdentityV3Url(resolveAuthOptions(settings).authUrl);
  return { token: scope.tokenId, projectId: scope.projectId, ...located, identity, tls, settings };
}

/** The result contains a token and may contain a password: pass it only as a secret, and never store it. */
export function getCloudAccess(parent: pulumi.Resource): Promise<CloudAccess> {
  return resolveCloudAccess(parent).catch((error: Error) => {
    throw error instanceof AccessError ? createPlainError(error.message) : error;
  });
}
