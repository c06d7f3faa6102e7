/** Logs in to Keystone v3, for code that runs without a provider. */
import { json } from "node:stream/consumers";
import { retryRequest, sendRequest } from "../http/request.ts";
import type { CloudAccess } from "./client.ts";
import { AccessError, type EndpointOptions, resolveEndpoints, toIdentityV3Url } from "./endpoints.ts";
import { createCloudAgent, explainTlsError } from "./trust.ts";

/** The first of a token, a password and an application credential is used. */
export interface Auth {
  readonly token?: string | undefined;
  readonly password?: string | undefined;
  readonly applicationCredentialId?: string | undefined;
  readonly applicationCredentialName?: string | undefined;
  readonly applicationCredentialSecret?: string | undefined;
  readonly userId?: string | undefined;
  readonly userName?: string | undefined;
  readonly userDomainId?: string | undefined;
  readonly userDomainName?: string | undefined;
  readonly projectId?: string | undefined;
  readonly projectName?: string | undefined;
  readonly projectDomainId?: string | undefined;
  readonly projectDomainName?: string | undefined;
}

export interface AuthOptions extends EndpointOptions {
  /** With or without its version. */
  readonly authUrl: string;
  readonly tls: CloudAccess["tls"];
  readonly auth: Auth;
}

interface Token {
  readonly project?: { readonly id: string };
  readonly catalog?: readonly {
    readonly type: string;
    readonly endpoints: readonly { url: string; interface: string; region: string | null; region_id: string | null }[];
  }[];
}

const buildDomain = (id: string | undefined, name: string | undefined): object => (id ? { id } : { name });

function buildIdentity(auth: Auth): object {
  const { token, password, applicationCredentialId: id, applicationCredentialName: name } = auth;
  const user = auth.userId
    ? { id: auth.userId }
    : { name: auth.userName, domain: buildDomain(auth.userDomainId, auth.userDomainName) };
  if (token) return { methods: ["token"], token: { id: token } };
  if (password) return { methods: ["password"], password: { user: { ...user, password } } };
  if (!id && !name) throw new AccessError("There is no password, application credential or token to log in with.");
  const credential = { ...(id ? { id } : { name, user }), secret: auth.applicationCredentialSecret };
  return { methods: ["application_credential"], application_credential: credential };
}

/** An application credential is already scoped to a project, and Keystone rejects an explicit scope with it. */
function buildScope(auth: Auth): object | undefined {
  if (!auth.token && !auth.password) return undefined;
  if (auth.projectId) return { project: { id: auth.projectId } };
  if (!auth.projectName) return undefined;
  return { project: { name: auth.projectName, domain: buildDomain(auth.projectDomainId, auth.projectDomainName) } };
}

export interface Authentication {
  readonly access: CloudAccess;
  /** Whether the region's catalog lists Keystone. If not, `access.identity` is derived from `authUrl`. */
  readonly hasIdentityEndpoint: boolean;
}

export async function authenticate({ authUrl, tls, auth, ...endpointOptions }: AuthOptions): Promise<Authentication> {
  const url = `${toIdentityV3Url(authUrl)}/auth/tokens`;
  const scope = buildScope(auth);
  // A token with no configured project is used as it is: exchanging it would drop its own project.
  const reusedToken = scope ? undefined : auth.token;
  const request = reusedToken
    ? { method: "GET", headers: { "X-Auth-Token": reusedToken, "X-Subject-Token": reusedToken } }
    : {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ auth: { identity: buildIdentity(auth), scope } }),
      };
  const agent = createCloudAgent(url, tls);
  const { id, token } = await retryRequest(async () => {
    const response = await sendRequest(url, { ...request, agent, timeout: 30_000 });
    return {
      id: reusedToken || String(response.headers["x-subject-token"]),
      ...((await json(response)) as { token: Token }),
    };
  })
    .catch(explainTlsError(url))
    .finally(() => agent.destroy());
  if (!token.project) throw new AccessError("The credentials name no project. Set OS_PROJECT_ID or its equivalent.");
  const catalog = (token.catalog ?? []).map(({ type, endpoints }) => ({
    type,
    endpoints: endpoints.map(({ region_id: regionId, ...endpoint }) => ({ ...endpoint, regionId })),
  }));
  const { identity, ...resolved } = resolveEndpoints(catalog, endpointOptions);
  const access = {
    token: id,
    projectId: token.project.id,
    ...resolved,
    identity: identity ?? toIdentityV3Url(authUrl),
    tls,
  };
  return { access, hasIdentityEndpoint: identity !== undefined };
}

export const login = async (request: AuthOptions): Promise<CloudAccess> => (await authenticate(request)).access;
