import { hash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { type CreatedCredential, getCredentialOwner } from "../../clients/openstack/application-credentials.ts";
import type { CloudAccess } from "../../clients/openstack/client.ts";
import type { AuthOptions } from "../../clients/openstack/keystone.ts";
import { getResourceDescription } from "../../contracts/identifiers.ts";
import type { ApplicationCredentialProps } from "../../provider/handlers/application-credential.ts";
import { getCloudAccess } from "../../pulumi/cloud-access.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import type { Inputs } from "../../pulumi/outputs.ts";
import type { AddonContext } from "./addon.ts";

const RESTRICTED_CREDENTIAL_MESSAGE =
  "The cloud addons need an application credential, and Keystone does not let the restricted one that runs Pulumi " +
  "make another. Make one with `openstack application credential create NAME`, logged in with a password, and set " +
  "addons.cloudCredential.id and (with --secret) addons.cloudCredential.secret.";

const ADMIN_ROLE_WARNING =
  "The cloud addons' credential gets all of your roles, admin among them. Set addons.cloudCredential.roles to fewer.";

/** Runs only when a credential is about to be created. A preview only warns: another user may run the `up`. */
async function checkOwner(cloud: CloudAccess, roles: readonly string[]): Promise<void> {
  const owner = await getCredentialOwner(cloud);
  if (owner.application_credential?.restricted) {
    if (!pulumi.runtime.isDryRun()) throw new Error(RESTRICTED_CREDENTIAL_MESSAGE);
    await pulumi.log.warn(RESTRICTED_CREDENTIAL_MESSAGE);
  } else if (roles.length === 0 && owner.roles.some(({ name }) => name === "admin"))
    await pulumi.log.warn(ADMIN_ROLE_WARNING);
}

class ApplicationCredential extends DynamicResource<"ApplicationCredential"> {
  declare readonly made: pulumi.Output<CreatedCredential>;

  constructor(name: string, { spec, pki }: AddonContext, cloud: Promise<CloudAccess>, parent: pulumi.Resource) {
    const { rotation, roles } = spec.addons.cloudCredential;
    // Each generation is a separate resource, so the old one is deleted last, when no pod uses it any more.
    const generation = hash("sha256", JSON.stringify([rotation, roles.toSorted()])).slice(0, 8);
    const props: Inputs<ApplicationCredentialProps & { run: Inputs<{ cloud: CloudAccess }> }> = {
      clusterId: pki.id,
      name: pulumi.interpolate`${spec.name}-addons-${pki.id}-${generation}`,
      description: pki.id.apply(getResourceDescription),
      roles: roles.toSorted(),
      settings: pulumi.secret(cloud.then(({ settings = {} }) => settings)),
      run: pulumi.secret({ cloud }),
    };
    const check = async (): Promise<void> => checkOwner(await cloud, roles);
    const beforeCreate = [new pulumi.ResourceHook(`${name}-${spec.name}-cloud-credential`, check, { onDryRun: true })];
    const opts = { parent, additionalSecretOutputs: ["made"], hooks: { beforeCreate } };
    super("ApplicationCredential", `${name}-addons-${generation}`, { ...props, made: undefined }, opts);
  }
}

/** The addons' credentials, as a secret. They contain no token or client certificate of the user who runs Pulumi. */
export function getAddonCredentials(
  name: string,
  context: AddonContext,
  parent: pulumi.Resource,
): pulumi.Output<AuthOptions> {
  const configured = context.spec.addons.cloudCredential;
  const cloud = getCloudAccess(parent);
  const { id, secret } = configured.id ? configured : new ApplicationCredential(name, context, cloud, parent).made;
  const endpoint = cloud.then(({ identity, region, interface: kind, tls: { ca, rejectUnauthorized } }) => ({
    authUrl: identity,
    region,
    interface: kind,
    tls: { ...(ca && { ca }), rejectUnauthorized },
  }));
  const auth = pulumi.output({ applicationCredentialId: id, applicationCredentialSecret: secret });
  return pulumi.secret(pulumi.all([endpoint, auth]).apply(([known, pair]): AuthOptions => ({ ...known, auth: pair })));
}
