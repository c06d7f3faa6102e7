/** Finds and masks the secrets that a stack file holds without `secure:`. */
import { formatPropertyPath, isMap, mapValues, type PropertyPath } from "../components/util/objects.ts";

export const SECRET_MASK = "[secret]";
export const MASKED_SCRIPT = `#!/bin/sh\n# ${SECRET_MASK}\n`;

const SECRET_NAME_PATTERN = /(passw(or)?d|passphrase|secret|token|(secretAccess|secret|private|api)[-_]?key)$/i;
/** A private key, or an assignment in a script or a cloud-config part. */
const SECRET_TEXT_PATTERN =
  /PRIVATE KEY-----|(?<!lock_|ch|NO)(passw(or)?d|passphrase|secret|token|api_?key)["']? *[:=] *\S/i;
const URL_USERINFO = /(?<=:\/\/)[^\s/@]+(?=@)/g;

function maskValue(value: unknown, path: PropertyPath): unknown {
  if (value === undefined || value === null || typeof value === "boolean") return value;
  if (isMap(value) || Array.isArray(value)) return value;
  if (SECRET_NAME_PATTERN.test(String(path.at(-1))) && path.at(-2) !== "labels") return SECRET_MASK;
  if (typeof value !== "string") return value;
  if (SECRET_TEXT_PATTERN.test(value)) return path.includes("cloudInit") ? MASKED_SCRIPT : SECRET_MASK;
  return value.replace(URL_USERINFO, "***");
}

/** A copy in which URLs are still URLs and cloud-init parts are still parts, so user-data can be rendered from it. */
export const maskSecrets = <T>(settings: T): T => mapValues(settings, maskValue) as T;

export function findPlaintextSecrets(config: object): string[] {
  const keys: string[] = [];
  mapValues(config, (value, path) => {
    if (!Object.is(maskValue(value, path), value)) keys.push(formatPropertyPath(path));
    return value;
  });
  return keys;
}
