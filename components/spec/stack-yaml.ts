/** Reads a stack file as Pulumi does. Its Go library and ours differ on encodings, numbers and dates. */
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Document, isCollection, isNode, isPair, type Scalar, visit } from "yaml";
import { isMap } from "../util/objects.ts";
import { parseYamlFile } from "../util/yaml-file.ts";
import { MisparsedValue } from "./errors.ts";
import { PROJECT } from "./schema.ts";

/** Pulumi passes each config value as a string: maps and lists as JSON, and a missing value as an empty string. */
export function decodeConfigValue(text: string): unknown {
  try {
    return /^\s*[[{]/.test(text) ? JSON.parse(text) : text || undefined;
  } catch {
    return text;
  }
}

function parseYamlNumber(sourceText: string): number {
  const [, sign, digits = ""] = /^([-+]?)([\d.].*)$/.exec(sourceText.replaceAll("_", "")) ?? [];
  const isNumber =
    /^(0x[\da-f]+|0b[01]+|0o[0-7]+|(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?)$/i.test(digits) && sourceText[0] !== "_";
  return isNumber ? Number(digits.replace(/^0(?=[0-7]+$)/, "0o")) * (sign === "-" ? -1 : 1) : Number.NaN;
}

/** Parses an unquoted scalar as Pulumi does. Returns a `MisparsedValue` if that loses the source text. */
function parsePlainScalar({ source = "", value }: Scalar): unknown {
  if (/^\d{4}-\d\d?-\d\d?([Tt ]\d\d?:\d\d?:\d.*)?$/.test(source)) {
    return new MisparsedValue(source, "With no quotes, Pulumi reads it as a time. Put it in quotes.");
  }
  const number = parseYamlNumber(source);
  if (!Number.isFinite(number)) return typeof value === "number" ? source : value;
  if (String(number) === source) return number;
  return new MisparsedValue(
    source,
    `With no quotes, Pulumi reads it as the number ${number}. Put it in quotes.`,
    number,
  );
}

function parsePulumiFile(path: string): Document {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? true) {
    throw new Error(`There is no file ${path}. Name a stack file, such as Pulumi.dev.yaml.`);
  }
  const document = parseYamlFile(path, "Pulumi");
  // An anchor's node is visited once for each alias.
  const converted = new Set<Scalar>();
  visit(document, {
    Scalar(role, scalar) {
      if (scalar.type !== "PLAIN" || scalar.tag || converted.has(scalar)) return;
      converted.add(scalar);
      const value = parsePlainScalar(scalar);
      scalar.value = role === "key" && value instanceof MisparsedValue ? (value.number ?? value.typed) : value;
    },
  });
  return document;
}

function listAnchorKeys({ contents }: Document): string[] {
  // A node that starts before the key is the target of an alias.
  function definesAnchor(node: unknown, keyOffset: number): boolean {
    if (isPair(node)) return definesAnchor(node.value, keyOffset);
    if (!isNode(node) || (node.range?.[0] ?? 0) < keyOffset) return false;
    return Boolean(node.anchor) || (isCollection(node) && node.items.some((item) => definesAnchor(item, keyOffset)));
  }
  const items: unknown[] = isCollection(contents) ? contents.items : [];
  return items.flatMap((item) =>
    isPair(item) && isNode(item.key) && definesAnchor(item, item.key.range?.[0] ?? 0) ? String(item.key) : [],
  );
}

export interface ProjectFile {
  readonly path: string;
  readonly name: string;
  readonly stackConfigDir: string | undefined;
  /** The keys of its `config:`, whose values apply to a stack that does not set them. */
  readonly configKeys: readonly string[];
}

export function readProjectFile(directory: string): ProjectFile | undefined {
  const path = ["yaml", "yml", "json"].map((extension) => join(directory, `Pulumi.${extension}`)).find(existsSync);
  const project: unknown = path && parsePulumiFile(path).toJS();
  if (!path || !isMap(project) || typeof project.name !== "string") return undefined;
  const { name, stackConfigDir, config } = project;
  return {
    path,
    name,
    stackConfigDir: typeof stackConfigDir === "string" ? stackConfigDir : undefined,
    configKeys: isMap(config) ? Object.keys(config) : [],
  };
}

export interface StackYaml {
  /** This package's keys. */
  readonly settings: Record<string, unknown>;
  /** The other keys under `config:`, such as openstack:region. */
  readonly otherConfig: Record<string, unknown>;
  /** The top-level keys other than `config:`, such as secretsprovider. */
  readonly header: Record<string, unknown>;
  /** The top-level keys whose values define a YAML anchor. */
  readonly anchorKeys: readonly string[];
}

/** A key with no prefix belongs to `project`. */
export function readStackYaml(path: string, project = PROJECT): StackYaml {
  const document = parsePulumiFile(path);
  const file: unknown = document.toJS();
  if (!isMap(file) || !isMap(file.config ?? {})) {
    throw new Error(`${path} has no settings. Put them in a map under \`config:\`, indented.`);
  }
  const settings = new Map<string, unknown>();
  const others = new Map<string, unknown>();
  const { config, ...header } = file;
  for (const [key, value] of Object.entries(config ?? {})) {
    const [namespace, ...rest] = (key.includes(":") ? key : `${project}:${key}`).split(":");
    if (namespace !== PROJECT) {
      others.set(key, value);
      continue;
    }
    const name = rest.join(":").replace(/^config:/, "");
    const decodedValue = typeof value === "object" ? value : decodeConfigValue(String(value));
    const duplicateHint = `It is set twice, with and without ${PROJECT}:, and Pulumi takes either. Keep one.`;
    settings.set(name, settings.has(name) ? new MisparsedValue(decodedValue, duplicateHint) : decodedValue);
  }
  return {
    settings: Object.fromEntries(settings),
    otherConfig: Object.fromEntries(others),
    header,
    anchorKeys: listAnchorKeys(document),
  };
}
