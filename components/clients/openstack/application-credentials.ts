/** Keystone's application credentials. Each belongs to its creator: no other member can read or delete it. */
import { ignoreStatus, retryRequest, sendForJson } from "../http/request.ts";
import type { CloudAccess } from "./client.ts";
import { createCloudAgent } from "./trust.ts";

export interface CredentialOwner {
  readonly user: { readonly id: string; readonly name: string };
  readonly roles: readonly { readonly name: string }[];
  /** The one that the token came from, if any. */
  readonly application_credential?: { readonly restricted: boolean };
}

export interface CreatedCredential {
  readonly id: string;
  readonly secret: string;
  readonly user: CredentialOwner["user"];
}

export interface CredentialArgs {
  readonly name: string;
  readonly description: string;
  /** If empty, the credential inherits all of its owner's roles. */
  readonly roles: readonly string[];
}

async function callKeystone<T>(
  { identity, token, tls }: CloudAccess,
  method: string,
  path: string,
  body?: object,
): Promise<T> {
  const headers = { "X-Auth-Token": token, "X-Subject-Token": token, "Content-Type": "application/json" };
  const request = {
    method,
    headers,
    agent: createCloudAgent(identity, tls),
    timeout: 30_000,
    body: JSON.stringify(body),
  };
  return retryRequest(() => sendForJson<T>(identity + path, request)).finally(() => request.agent.destroy());
}

const getCredentialsPath = (user: CredentialOwner["user"]): string => `/users/${user.id}/application_credentials`;

export const getCredentialOwner = async (cloud: CloudAccess): Promise<CredentialOwner> =>
  (await callKeystone<{ token: CredentialOwner }>(cloud, "GET", "/auth/tokens?nocatalog")).token;

export async function deleteCredential(
  cloud: CloudAccess,
  { id, user }: Omit<CreatedCredential, "secret">,
): Promise<void> {
  await callKeystone(cloud, "DELETE", `${getCredentialsPath(user)}/${id}`).catch(ignoreStatus(404));
}

/** Creates a restricted credential. An interrupted run may have left one of that name, whose secret is lost. */
export async function createCredential(cloud: CloudAccess, args: CredentialArgs): Promise<CreatedCredential> {
  const owner = await getCredentialOwner(cloud);
  const user = { id: owner.user.id, name: owner.user.name };
  type ListResponse = { application_credentials: { id: string; name: string }[] };
  const { application_credentials: all } = await callKeystone<ListResponse>(cloud, "GET", getCredentialsPath(user));
  for (const { id } of all.filter(({ name }) => name === args.name)) await deleteCredential(cloud, { id, user });

  const { name, description } = args;
  const roles = args.roles.length > 0 ? args.roles.map((role) => ({ name: role })) : undefined;
  const body = { application_credential: { name, description, roles, unrestricted: false } };
  const created = await callKeystone<{ application_credential: CreatedCredential }>(
    cloud,
    "POST",
    getCredentialsPath(user),
    body,
  );
  return { id: created.application_credential.id, secret: created.application_credential.secret, user };
}
