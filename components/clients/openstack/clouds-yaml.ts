/** One cloud of clouds.yaml, found and merged as gophercloud does it for the provider. */
import { existsSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { parseYamlFile } from "../../util/yaml-file.ts";
import { AccessError } from "./endpoints.ts";

export interface CloudEntry {
  readonly auth?: Readonly<Record<string, string>>;
  readonly auth_type?: string;
  /** The former name of `auth_type`. */
  readonly auth_plugin?: string;
  readonly profile?: string;
  readonly cloud?: string;
  readonly region_name?: string;
  readonly regions?: readonly (string | { readonly name: string; readonly values?: CloudEntry })[];
  readonly cacert?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly verify?: boolean;
}

/** Go queries the user database before it reads `HOME`. */
export function getHomeDirectory(): string {
  try {
    return userInfo().homedir;
  } catch {
    return homedir();
  }
}

interface CloudsFile {
  readonly path: string;
  readonly entries: Readonly<Record<string, CloudEntry | undefined>>;
}

function readCloudsFile(file: string, section: string, preferred?: string): CloudsFile | undefined {
  const directories = [".", `${getHomeDirectory()}/.config/openstack`, "/etc/openstack"];
  const defaultPaths = ["yaml", "yml"].flatMap((extension) =>
    directories.map((directory) => `${directory}/${file}.${extension}`),
  );
  const path = [preferred, ...defaultPaths].find((candidate) => candidate && existsSync(candidate));
  if (!path) return undefined;
  const reviver = (key: unknown, value: unknown): unknown =>
    key === "verify" && typeof value === "string" ? !/^(false|no?|off)$/i.test(value) : value;
  try {
    // Every scalar stays a string, so that a password such as 0123 is preserved.
    const document = parseYamlFile(path, "the OpenStack provider", { schema: "failsafe", customTags: ["null"] });
    const entries: unknown = document.toJS({ reviver })?.[section];
    return { path, entries: isMap(entries) ? (entries as CloudsFile["entries"]) : {} };
  } catch (error) {
    const { message } = error as Error;
    throw new AccessError(message.startsWith(path) ? message : `${path} cannot be read: ${message}`);
  }
}

function describeEntries(file: CloudsFile | undefined, section: string): string {
  if (!file) return "No such file was found.";
  return `Under \`${section}:\`, ${file.path} has ${Object.keys(file.entries).join(", ") || "no entries"}.`;
}

function readProfile(profile: string, cloud: string): CloudEntry {
  const file = readCloudsFile("clouds-public", "public-clouds");
  const entry = file?.entries[profile];
  if (entry) return entry;
  throw new AccessError(
    `The cloud "${cloud}" has the profile "${profile}", which is not in clouds-public.yaml. ` +
      `${describeEntries(file, "public-clouds")} The OpenStack provider has none of the \`openstack\` command's ` +
      "built-in profiles. Define it in that file, or replace `profile` with `auth.auth_url`.",
  );
}

const isMap = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

/** An empty or `false` value in `override` falls back to the one in `base`. */
function mergeValues<T>(override: T | undefined, base: T | undefined): T {
  if (Array.isArray(override) && Array.isArray(base)) return [...override, ...base] as T;
  if (!isMap(override) || !isMap(base)) return (override || (base ?? override)) as T;
  return Object.fromEntries(
    Object.keys({ ...override, ...base }).map((key) => [key, mergeValues(override[key], base[key])]),
  ) as T;
}

/** By descending precedence: the region's values, secure.yaml, clouds.yaml, the profile in clouds-public.yaml. */
export function readCloudEntry(name: string, region: string | undefined): CloudEntry {
  const preferred = process.env.OS_CLIENT_CONFIG_FILE;
  const file = readCloudsFile("clouds", "clouds", preferred);
  const baseEntry = file?.entries[name];
  if (!baseEntry) {
    const missing = preferred && !existsSync(preferred) ? ` OS_CLIENT_CONFIG_FILE ${preferred} does not exist.` : "";
    throw new AccessError(
      `No cloud "${name}" in clouds.yaml.${missing} ${describeEntries(file, "clouds")} The first of these is read: ` +
        "OS_CLIENT_CONFIG_FILE, then clouds.yaml in the project's directory, ~/.config/openstack and /etc/openstack.",
    );
  }
  const profile = baseEntry.profile || baseEntry.cloud;
  const profileEntry = profile ? readProfile(profile, name) : undefined;
  const entry = mergeValues(readCloudsFile("secure", "clouds")?.entries[name], mergeValues(baseEntry, profileEntry));
  const regional = entry.regions?.filter((item) => typeof item !== "string").find((item) => item.name === region);
  return mergeValues(regional?.values, { ...entry, verify: entry.verify ?? true });
}
