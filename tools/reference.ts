/** Writes the settings' reference page and the JSON Schema for editors. With `--check`, only reports stale files. */
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { z } from "zod";
import { MAX_NODES, MAX_POOLS } from "../components/spec/nodes.ts";
import { PROJECT, schema, settings as topLevel } from "../components/spec/schema.ts";

type Schema = Omit<z.core.JSONSchema.JSONSchema, "type"> & {
  type?: string | string[];
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  enum?: unknown[];
};

const settingsSchema = z.toJSONSchema(schema, {
  io: "input",
  target: "draft-7",
  unrepresentable: "any",
  // zod omits `default` and `required` for transformed schemas, which here is all of them.
  override({ zodSchema: { _zod }, jsonSchema }) {
    if (_zod.def.type === "default" || _zod.def.type === "prefault") jsonSchema.default = _zod.def.defaultValue;
    if (_zod.def.type !== "object") return;
    const requiredEntries = Object.entries(_zod.def.shape).filter(
      ([, fieldSchema]) => !z.safeParse(fieldSchema, undefined).success,
    );
    // The cluster's name defaults to the stack's.
    jsonSchema.required = requiredEntries
      .filter(([, fieldSchema]) => fieldSchema !== topLevel.name)
      .map(([key]) => key);
  },
}) as Schema;

const asSchema = (value: unknown): Schema | undefined => (typeof value === "object" ? (value as Schema) : undefined);
const isAddon = ({ properties }: Schema): boolean => properties?.enabled !== undefined;

/** The nested section under a key, and its documented path. */
function findSection(path: string, node: Schema | undefined): { path: string; node: Schema } | undefined {
  // Upstream documents its fields.
  if (node?.external) return undefined;
  if (!node || node.properties) return node && { path, node };
  const placeholder = path.endsWith(".nodes") ? "INDEX" : "NAME";
  return (
    findSection(`${path}[]`, asSchema(node.items)) ??
    findSection(`${path}.${placeholder}`, asSchema(node.additionalProperties))
  );
}

const escapeCell = (text: string): string => text.replaceAll("|", "\\|").replaceAll("\n", " ");
const toAnchor = (path: string): string => path.toLowerCase().replace(/[^a-z0-9]/g, "");

/** The path under which each section is documented. One that occurs again links to its first table. */
const documentedPaths = new Map<string, string>();
const getDocumentedPath = ({ path, node }: { path: string; node: Schema }): string =>
  documentedPaths.getOrInsert(JSON.stringify(node.properties), path);

function renderTables(path: string, section: Schema): string[] {
  const keys = Object.entries(section.properties ?? {}).map(([key, node]) => {
    const below = findSection(path ? `${path}.${key}` : key, node);
    return { key, node, below, link: below && getDocumentedPath(below) };
  });
  const rows = keys.map(({ key, node, link }) => {
    const value = typeof node.default === "string" && node.default ? node.default : JSON.stringify(node.default);
    const defaultText = [undefined, "{}", "[]"].includes(value) ? "" : `\`${value}\``;
    const choices =
      node.enum && node.enum.length > 1 && `One of ${node.enum.map((choice) => `\`${choice}\``).join(", ")}.`;
    const meaning = [node.description, choices, link && `See [${link}](#${toAnchor(link)}).`];
    const fallback = section.required?.includes(key) ? "required" : defaultText;
    return `| \`${key}\` | ${escapeCell(fallback)} | ${escapeCell(meaning.filter(Boolean).join(" "))} |`;
  });
  return [
    [`## ${path || "Top level"}`, "", "| Key | Default | Meaning |", "| --- | --- | --- |", ...rows].join("\n"),
    ...keys.flatMap(({ below, link }) => (below && below.path === link ? renderTables(below.path, below.node) : [])),
  ];
}

const INTRODUCTION = `# Settings

<!-- Generated from components/spec/ by \`npm run reference\`. -->

Top-level keys go under \`config:\` in \`Pulumi.STACK.yaml\`, with or without the prefix \`${PROJECT}:\`. The library's
\`ClusterArgs\` has the same keys. \`npm run -s check -- Pulumi.STACK.yaml\` checks a file with no cloud.

- An addon takes \`true\`, \`false\` or its settings. Giving settings switches it on.
- Put quotes around text that looks like a number or a date. Pulumi reads a bare \`1.10\` as 1.1 and \`007\` as 7, and
  writes them back so whenever it saves the file. \`check\` and \`up\` refuse such a value while the file still shows it.
- Any value may be a secret: \`pulumi config set --secret --path proxy.http URL\`. \`check\` cannot read those, and says so.
- Limits: ${MAX_NODES} minions, ${MAX_POOLS} pools, a file of 1 MiB and 120 KiB of settings in it.
- For completion in an editor, start the file with \`# yaml-language-server: $schema=stack.schema.json\`.`;

/** For each schema type, the other types that a stack file may use. */
const COERCIBLE_TYPES: Record<string, string[]> = {
  string: ["number", "boolean"],
  integer: ["string"],
  boolean: ["string"],
};

/** As lenient as the program: coercible types, null values, and a secret in place of any value. */
function toEditorSchema(node: Schema): Schema {
  const { description, default: fallback, required = [], ...rest } = node;
  if (node.external) return { description };
  const types = [node.type ?? []].flat().flatMap((type) => [type, ...(COERCIBLE_TYPES[type] ?? [])]);
  const [items, values] = [asSchema(node.items), asSchema(node.additionalProperties)];
  const valueSchema = {
    ...rest,
    ...(node.type && { type: [...new Set([...types, ...(isAddon(node) ? ["boolean", "string"] : []), "null"])] }),
    ...(node.properties && {
      properties: Object.fromEntries(
        Object.entries(node.properties).map(([key, child]) => [key, toEditorSchema(child)]),
      ),
    }),
    ...(required.length > 0 && { required }),
    ...(items && { items: toEditorSchema(items) }),
    ...(values && { additionalProperties: toEditorSchema(values) }),
  };
  return { description, default: fallback, anyOf: [valueSchema, { $ref: "#/definitions/secret" }] };
}

function buildStackSchema(): object {
  const keys = Object.entries(settingsSchema.properties ?? {});
  const references = keys.flatMap(([key]) =>
    [`${PROJECT}:${key}`, key].map((configKey) => [configKey, { $ref: `#/definitions/${key}` }]),
  );
  const secret = { type: "object", properties: { secure: { type: "string" } }, required: ["secure"], maxProperties: 1 };
  return {
    $schema: settingsSchema.$schema,
    title: `A stack file of ${PROJECT}`,
    type: "object",
    properties: {
      config: {
        type: "object",
        properties: Object.fromEntries(references),
        // Providers' keys, such as openstack:region.
        patternProperties: { [`^(?!${PROJECT}:)[^:]+:`]: {} },
        additionalProperties: false,
      },
    },
    definitions: { secret, ...Object.fromEntries(keys.map(([key, node]) => [key, toEditorSchema(node)])) },
  };
}

/** In the format that `npm run lint` expects. */
const formatWithBiome = (name: string, input: string): string =>
  execFileSync("node_modules/.bin/biome", ["format", `--stdin-file-path=${name}`], {
    cwd: new URL("..", import.meta.url),
    encoding: "utf8",
    input,
  });

const GENERATED_FILES = {
  "docs/settings.md": `${[INTRODUCTION, ...renderTables("", settingsSchema)].join("\n\n")}\n`,
  "stack.schema.json": JSON.stringify(buildStackSchema()),
};

const { values: options } = parseArgs({ options: { check: { type: "boolean" } } });
for (const [name, text] of Object.entries(GENERATED_FILES)) {
  const content = name.endsWith(".json") ? formatWithBiome(name, text) : text;
  const url = new URL(`../${name}`, import.meta.url);
  if (!options.check) writeFileSync(url, content);
  else if (!existsSync(url) || readFileSync(url, "utf8").replaceAll("\r\n", "\n") !== content) {
    console.error(`${name} is stale. Run: npm run reference`);
    process.exitCode = 1;
  }
}
