/** Puts a prefix into the URLs that an app, which believes that it has the root, writes into its replies. */

export interface Site {
  /** With no final slash. */
  readonly prefix: string;
  /** Every `HOST[:PORT]` by which the app may name itself, in lowercase and without ports 80 and 443. */
  readonly hosts: readonly string[];
}

export const plainHost = (host: string): string => host.toLowerCase().replace(/:(80|443)$/, "");

/** An app that echoes its Referer, or reads X-Forwarded-Prefix, has the prefix already. */
const below = (prefix: string, path: string): string =>
  path.startsWith(prefix) && /^($|[/?#])/.test(path.slice(prefix.length)) ? path : prefix + path;

export function fixUrl(url: string, { prefix, hosts }: Site): string {
  const bare = url.trimStart();
  if (/^\/(?![/\\])/.test(bare)) return below(prefix, bare);
  const [, host, rest = ""] = /^(?:https?:)?\/\/([^/?#]+)(.*)$/is.exec(bare) ?? [];
  if (!host || !hosts.includes(plainHost(host))) return url;
  // A whole URL of another addon is somebody's setting, not the app's guess.
  return rest.startsWith("/addons/") ? rest : below(prefix, rest.startsWith("/") ? rest : `/${rest}`);
}

/** `URL 1x, URL 2x`. A URL may itself hold commas, though not at its end. */
export const fixSourceSet = (value: string, site: Site): string =>
  value.replace(/([^\s,](?:\S*[^\s,])?)(,|[^,]*)/g, (_, url, descriptor) => fixUrl(url, site) + descriptor);

/** `5; url=URL`, in the Refresh header and its meta element. */
export const fixRefresh = (value: string, site: Site): string =>
  value.replace(/^(\s*[\d.]+\s*[;,]\s*url\s*=\s*['"]?)(.*)$/is, (_, start, url) => start + fixUrl(url, site));

export const fixLinkHeader = (value: string, site: Site): string =>
  value.replace(/<([^<>]*)>/g, (_, url) => `<${fixUrl(url, site)}>`);

/** A browser refuses a `__Host-` cookie with any path but the root. */
export const fixCookie = (cookie: string, { prefix }: Site): string =>
  /^\s*__Host-/i.test(cookie)
    ? cookie
    : cookie.replace(/(;\s*path\s*=\s*)(\/[^;]*)/gi, (_, start, path) => start + below(prefix, path));
