/** Parses a YAML file that a Go program also reads. An error names the line and the cause, and quotes no value. */
import { readFileSync, statSync } from "node:fs";
import {
  type Document,
  isAlias,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  type SchemaOptions,
  visit,
} from "yaml";

export const MAX_BYTES = 1024 * 1024;
const MAX_ERROR_COUNT = 20;
const ENCODINGS: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };
const NO_BREAK_SPACE_MESSAGE = "It has a no-break space. Type a plain one";
const PASTE_ARTIFACTS = [
  { pattern: /\u00a0/, message: NO_BREAK_SPACE_MESSAGE },
  { pattern: /^```/m, message: "It has a Markdown fence. Remove the lines of backticks" },
];
/** As indentation, or after `key:` or `-`, a no-break space can be valid YAML with another structure. */
const STRUCTURAL_NO_BREAK_SPACE = /^([\w:-]*:|-)?\u00a0/;

interface ParseError {
  readonly offset: number;
  readonly message: string;
}

/** The file has values after a `---`. The Go program accepts it, and reads only the first document. */
export class IgnoredDocumentError extends Error {}

function readText(path: string, reader: string): string {
  if (statSync(path).size > MAX_BYTES) throw new Error(`${path} is larger than the limit of 1 MiB.`);
  const bytes = readFileSync(path);
  try {
    return new TextDecoder(ENCODINGS[bytes.toString("hex", 0, 2)], { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${path} is in an encoding that ${reader} cannot read. Save it as UTF-8.`);
  }
}

const getOffset = (node: Node): number => node.range?.[0] ?? 0;

function findKeyErrors(document: Document): ParseError[] {
  const errors: ParseError[] = [];
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<string>();
      for (const key of items.map(({ key }) => key).filter(isScalar)) {
        const { source = "" } = key;
        if (seen.has(source)) errors.push({ offset: getOffset(key), message: `${source} is set twice. Keep one` });
        seen.add(source);
      }
    },
    Scalar(_, scalar) {
      if (scalar.type !== "PLAIN" || !STRUCTURAL_NO_BREAK_SPACE.test(scalar.source ?? "")) return;
      errors.push({ offset: getOffset(scalar), message: NO_BREAK_SPACE_MESSAGE });
    },
  });
  return errors;
}

/**
 * Replaces each alias with its anchor's node, unless there are errors. The limit is on the expanded size: the library's
 * own is on the number of uses, and its lookup of anchors is quadratic.
 */
function resolveAliases(document: Document): ParseError[] {
  const errors: ParseError[] = [];
  const anchors = new Map<string, Node>();
  const expandedSizes = new Map<unknown, number>();
  const replacements: (() => void)[] = [];
  let addedSize = 0;
  visit(document, {
    Node(key, node, ancestors) {
      const offset = getOffset(node);
      if (!isAlias(node)) {
        if (!node.anchor) return undefined;
        anchors.set(node.anchor, node);
        expandedSizes.set(node, Math.max(1, (node.range?.[1] ?? 0) - offset));
        return undefined;
      }
      const target = anchors.get(node.source);
      if (!target || ancestors.includes(target)) {
        // An unquoted password that starts with * is an alias with no anchor, so that name is not shown.
        const message = target
          ? `*${node.source} is inside its own anchor. Move it out`
          : "An alias has no anchor before it. If the value starts with *, put it in quotes";
        errors.push({ offset, message });
        return undefined;
      }
      const size = expandedSizes.get(target) ?? 0;
      addedSize += size;
      if (addedSize > MAX_BYTES) {
        errors.push({ offset, message: "The aliases up to here expand past the limit of 1 MiB. Use fewer" });
        return visit.BREAK;
      }
      for (const ancestor of ancestors) {
        const ancestorSize = expandedSizes.get(ancestor);
        if (ancestorSize) expandedSizes.set(ancestor, ancestorSize + size);
      }
      const parent = ancestors.at(-1);
      const container = isSeq(parent) ? parent.items : isPair(parent) ? parent : {};
      replacements.push(() => Reflect.set(container, String(key), target));
      return undefined;
    },
  });
  if (errors.length === 0) for (const replace of replacements) replace();
  return errors;
}

/** `reader` names the Go program in messages. The document has no aliases left. */
export function parseYamlFile(path: string, reader: string, schemaOptions: SchemaOptions = {}): Document {
  const lineCounter = new LineCounter();
  // The library's own search for duplicate keys is quadratic, and its pretty errors quote the line, including secrets.
  const options = { merge: true, uniqueKeys: false, prettyErrors: false, logLevel: "error", lineCounter } as const;
  const text = readText(path, reader).replace(/\r\n?/g, "\n");
  const document = parseDocument(text, { ...schemaOptions, ...options });
  const syntaxErrors = document.errors.map(({ pos, message, code }) => ({
    offset: pos[0],
    message: code === "MULTIPLE_DOCS" ? `${reader} ignores everything after this \`---\`. Remove it` : message,
  }));
  const errors = [...syntaxErrors, ...findKeyErrors(document), ...resolveAliases(document)];
  if (errors.length === 0) return document;
  // The parser's messages about these name only the symptoms.
  const causes = PASTE_ARTIFACTS.map(({ pattern, message }) => ({ offset: text.search(pattern), message })).filter(
    ({ offset }) => offset >= 0,
  );
  const lines = [...causes, ...errors]
    .slice(0, MAX_ERROR_COUNT)
    .map(({ offset, message }) => `\n  - line ${lineCounter.linePos(offset).line}: ${message}.`);
  const hasIgnoredValues = document.errors.some(
    ({ code, pos }) => code === "MULTIPLE_DOCS" && /^ *[\w"']/m.test(text.slice(pos[0])),
  );
  const ErrorClass = hasIgnoredValues ? IgnoredDocumentError : Error;
  throw new ErrorClass(`${path} is not valid YAML:${[...new Set(lines)].join("")}`);
}
