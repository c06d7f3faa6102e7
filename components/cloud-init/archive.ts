import { hash } from "node:crypto";
import { gzipSync } from "node:zlib";
import { renderYaml } from "../util/yaml.ts";

export interface MimePart {
  readonly name: string;
  readonly type: string;
  readonly content: string;
  /** For a cloud-config. By default, its lists are appended. */
  readonly mergeRule?: string;
}

/** Nova's limit, in base64 characters. */
export const MAX_USER_DATA_LENGTH = 65_535;

/** How a part merges into those before it. By default, cloud-init would replace their lists. */
export const MERGE_RULES = {
  append: "list(append)+dict(no_replace,recurse_list)+str()",
  prepend: "list(prepend)+dict(no_replace,recurse_list)+str()",
  replace: "list()+dict(replace)+str()",
} as const;

export const buildCloudConfigPart = (
  name: string,
  config: object,
  mergeRule: string = MERGE_RULES.prepend,
): MimePart => ({
  mergeRule,
  name: `${name}.yaml`,
  type: "text/cloud-config",
  content: `#cloud-config\n${renderYaml(config)}`,
});

function encodeMimePart({ name, type, content, mergeRule = MERGE_RULES.append }: MimePart): string {
  // cloud-init corrupts other characters unless they are base64-encoded.
  const isAscii = /^[\t\n -~]*$/.test(content);
  return [
    `Content-Type: ${type}; charset="utf-8"`,
    `Content-Transfer-Encoding: ${isAscii ? "7bit" : "base64"}`,
    `Content-Disposition: attachment; filename="${name}"`,
    ...(type === "text/cloud-config" ? [`Merge-Type: ${mergeRule}`] : []),
    "",
    isAscii ? content : Buffer.from(content).toString("base64").replace(/.{76}/g, "$&\n"),
  ].join("\n");
}

/** A multipart MIME archive. Its boundary is a hash of the parts, so that none can contain it. */
export function buildMimeArchive(parts: readonly MimePart[]): string {
  const bodies = parts.map(encodeMimePart);
  const boundary = hash("sha256", bodies.join()).slice(0, 32);
  const head = `MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="${boundary}"\n`;
  return `${[head, ...bodies].join(`\n--${boundary}\n`)}\n--${boundary}--\n`;
}

/** Encodes user-data for Nova. The provider passes base64 through unchanged, and cloud-init decompresses gzip. */
export const encodeUserData = (text: string): string => gzipSync(text, { level: 9 }).toString("base64");
