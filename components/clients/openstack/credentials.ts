/** Completes the provider's settings from the environment and clouds.yaml, by the provider's own precedence. */
import { readFileSync } from "node:fs";
import { validateAuthType } from "./auth-type.ts";
import { type CloudEntry, getHomeDirectory, readCloudEntry } from "./clouds-yaml.ts";
import { AccessError } from "./endpoints.ts";
import type { Auth, AuthOptions } from "./keystone.ts";

/** Each setting's key under `auth` in clouds.yaml, and its variables without `OS_`. */
const AUTH_SOURCES = {
  authUrl: ["auth_url", "AUTH_URL"],
  token: ["token", "TOKEN", "AUTH_TOKEN"],
  password: ["password", "PASSWORD"],
  applicationCredentialId: ["application_credential_id", "APPLICATION_CREDENTIAL_ID"],
  applicationCredentialName: ["application_credential_name", "APPLICATION_CREDENTIAL_NAME"],
  applicationCredentialSecret: ["application_credential_secret", "APPLICATION_CREDENTIAL_SECRET"],
  userId: ["user_id", "USER_ID"],
  userName: ["username", "USERNAME"],
  userDomainId: ["user_domain_id", "USER_DOMAIN_ID"],
  userDomainName: ["user_domain_name", "USER_DOMAIN_NAME"],
  tenantId: ["project_id", "TENANT_ID", "PROJECT_ID"],
  tenantName: ["project_name", "TENANT_NAME", "PROJECT_NAME"],
  projectDomainId: ["project_domain_id", "PROJECT_DOMAIN_ID"],
  projectDomainName: ["project_domain_name", "PROJECT_DOMAIN_NAME"],
  domainId: ["domain_id", "DOMAIN_ID"],
  domainName: ["domain_name", "DOMAIN_NAME"],
  defaultDomain: ["default_domain", "DEFAULT_DOMAIN"],
} as const;

const CONNECTION_KEYS = [
  "cloud",
  "region",
  "endpointType",
  "endpointOverrides",
  "insecure",
  "cacertFile",
  "cert",
  "key",
] as const;

type AuthKey = keyof typeof AUTH_SOURCES;
export type SettingKey = AuthKey | (typeof CONNECTION_KEYS)[number];

export const SETTING_KEYS: readonly SettingKey[] = [...(Object.keys(AUTH_SOURCES) as AuthKey[]), ...CONNECTION_KEYS];

/** The stack's `openstack:` keys or a provider's arguments. As in those, `endpointOverrides` is JSON text. */
export type ProviderSettings = Readonly<Partial<Record<SettingKey, string>>>;

const readOsVariable = (names: readonly string[]): string | undefined =>
  names.map((name) => process.env[`OS_${name}`]).find(Boolean);

/** The provider takes either a path or the PEM itself. */
function readPem(description: string, getValue: string): string {
  if (getValue.includes("-----BEGIN")) return getValue;
  try {
    const content = readFileSync(getValue.replace(/^~(?=\/)/, getHomeDirectory()), "utf8");
    if (content.includes("-----BEGIN")) return content;
  } catch (error) {
    // A key that lacks its first line is not a path, and must not be shown.
    const displayPath = getValue.includes("\n") ? "" : ` ${getValue}`;
    throw new AccessError(
      `The cloud's ${description} file${displayPath} cannot be read (${(error as NodeJS.ErrnoException).code}).`,
    );
  }
  throw new AccessError(`The cloud's ${description} file ${getValue} is not in PEM format.`);
}

/** Once a cloud is named, the provider ignores the credentials in its settings, and the variables are fallbacks. */
function resolveAuth(settings: ProviderSettings, entry: CloudEntry | undefined): { authUrl?: string; auth: Auth } {
  const getValue = (key: AuthKey): string | undefined => {
    const [name, ...variables] = AUTH_SOURCES[key];
    if (entry) return entry.auth?.[name] || readOsVariable(variables.toReversed());
    return settings[key] || readOsVariable(variables);
  };
  const resolveDomain = (owner: "user" | "project"): (string | undefined)[] => {
    const name = getValue(`${owner}DomainName`) || getValue("domainName");
    const fallback = name ? undefined : getValue("defaultDomain") || "default";
    return [getValue(`${owner}DomainId`) || getValue("domainId") || fallback, name];
  };
  const [[userDomainId, userDomainName], [projectDomainId, projectDomainName]] = [
    resolveDomain("user"),
    resolveDomain("project"),
  ];
  const auth = {
    token: getValue("token"),
    password: getValue("password"),
    applicationCredentialId: getValue("applicationCredentialId"),
    applicationCredentialName: getValue("applicationCredentialName"),
    applicationCredentialSecret: getValue("applicationCredentialSecret"),
    userId: getValue("userId"),
    userName: getValue("userName"),
    userDomainId,
    userDomainName,
    projectId: getValue("tenantId"),
    projectName: getValue("tenantName"),
    projectDomainId,
    projectDomainName,
  };
  return { authUrl: getValue("authUrl"), auth };
}

function describeMissingAuthUrl(settings: ProviderSettings, entry: CloudEntry | undefined, auth: Auth): string {
  if (!entry) {
    return auth.token || auth.password || auth.applicationCredentialSecret
      ? "The OpenStack credentials have no Keystone URL. Set OS_AUTH_URL or openstack:authUrl."
      : "There are no OpenStack credentials. Name a cloud of clouds.yaml in OS_CLOUD or openstack:cloud, " +
          "or set OS_AUTH_URL and the other variables of an openrc file.";
  }
  const subject = `The cloud "${settings.cloud || process.env.OS_CLOUD}" in clouds.yaml`;
  const regions = entry.regions?.flatMap((item) =>
    typeof item !== "string" && item.values?.auth?.auth_url ? item.name : [],
  );
  if (!regions?.length) return `${subject} has no auth_url. Set it under \`auth:\`.`;
  const region = settings.region || process.env.OS_REGION_NAME;
  const hint = region
    ? `The region is "${region}". Give it an auth_url, or name one of those`
    : "region_name in the file does not select a region's values. Name the region";
  return `${subject} has an auth_url only for these regions: ${regions.join(", ")}. ${hint} in OS_REGION_NAME or openstack:region.`;
}

/**
 * All but the credentials: a setting, else its variable, else clouds.yaml. The provider reads no `interface` there.
 * It throws for an unsupported auth type, so call it before the provider's first request.
 */
export function resolveConnection(
  settings: ProviderSettings,
): Omit<AuthOptions, "authUrl" | "auth"> & { entry?: CloudEntry } {
  const getValue = (key: SettingKey, variable: string): string | undefined =>
    settings[key] || readOsVariable([variable]);
  const [cloud, region, insecure] = [
    getValue("cloud", "CLOUD"),
    getValue("region", "REGION_NAME"),
    getValue("insecure", "INSECURE"),
  ];
  const entry = cloud ? readCloudEntry(cloud, region) : undefined;
  validateAuthType(resolveAuth(settings, entry).auth, entry);
  const ca = getValue("cacertFile", "CACERT") || entry?.cacert;
  const [cert, key] = [getValue("cert", "CERT") || entry?.cert, getValue("key", "KEY") || entry?.key];
  return {
    ...(entry && { entry }),
    region: region || entry?.region_name,
    interface: getValue("endpointType", "ENDPOINT_TYPE"),
    overrides: JSON.parse(settings.endpointOverrides || "{}"),
    tls: {
      ...(ca && { ca: readPem("CA", ca) }),
      ...(cert && key && { cert: readPem("client certificate", cert), key: readPem("client key", key) }),
      rejectUnauthorized: insecure ? !/^(1|t|true)$/i.test(insecure) : entry?.verify !== false,
    },
  };
}

export function resolveAuthOptions(settings: ProviderSettings): AuthOptions {
  const { entry, ...connection } = resolveConnection(settings);
  const { authUrl, auth } = resolveAuth(settings, entry);
  if (!authUrl) throw new AccessError(describeMissingAuthUrl(settings, entry, auth));
  return { ...connection, authUrl, auth };
}
