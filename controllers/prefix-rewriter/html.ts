import { Transform } from "node:stream";
import { Tokenizer } from "htmlparser2";
import { type RewriteContext, rewriteRefresh, rewriteSourceSet, rewriteUrl } from "./urls.ts";

type AttributeRewriter = (value: string, context: RewriteContext) => string;

/** Keyed by attribute, or by element and attribute. */
const ATTRIBUTE_REWRITERS = new Map<string, AttributeRewriter>([
  ...["href", "src", "action", "formaction", "poster", "cite", "xlink:href", "object data"].map(
    (name) => [name, rewriteUrl] as const,
  ),
  ["srcset", rewriteSourceSet],
  ["imagesrcset", rewriteSourceSet],
  ["meta content", rewriteRefresh],
]);

/** Some template engines escape every slash. */
const ESCAPED_SLASH = /&(#x0*2f|#0*47|sol);/gi;
/** Of a longer value, such as a data URL, only the start is buffered and rewritten. */
const MAX_VALUE_LENGTH = 65_536;
const MAX_NAME_LENGTH = 16;

const noop = (): void => {};

/**
 * Rewrites the links in an HTML stream, and preserves every other byte. It decodes as Latin-1, so it works on any
 * ASCII-compatible encoding. Positions are offsets from the start of the stream.
 */
export function createHtmlRewriter(context: RewriteContext): Transform {
  let [window, windowStart, sent, output, element] = ["", 0, 0, "", ""];
  let attribute: { hint: AttributeRewriter; start?: number; end?: number } | undefined;

  const sliceWindow = (start: number, end: number): string => window.slice(start - windowStart, end - windowStart);
  const readName = (start: number, end: number): string =>
    end - start > MAX_NAME_LENGTH ? "" : sliceWindow(start, end).toLowerCase();

  function sendUpTo(position: number): void {
    output += sliceWindow(sent, position);
    sent = position;
  }

  function finishAttribute(): void {
    const { hint, start, end } = attribute ?? {};
    attribute = undefined;
    if (!hint || start === undefined || end === undefined) return;
    const value = sliceWindow(start, end).replace(ESCAPED_SLASH, "/");
    const rewritten = hint(value, context);
    if (rewritten === value) return;
    sendUpTo(start);
    output += rewritten;
    sent = end;
  }

  const tokenizer = new Tokenizer(
    { decodeEntities: false },
    {
      onopentagname(start, end) {
        element = readName(start, end);
      },
      onattribname(start, end) {
        const name = readName(start, end);
        const hint = ATTRIBUTE_REWRITERS.get(name) ?? ATTRIBUTE_REWRITERS.get(`${element} ${name}`);
        attribute = hint && { hint };
      },
      onattribdata(start, end) {
        if (!attribute) return;
        attribute.start ??= start;
        attribute.end = end;
        if (end - attribute.start > MAX_VALUE_LENGTH) finishAttribute();
      },
      onattribend: finishAttribute,
      onattribentity: noop,
      oncdata: noop,
      onclosetag: noop,
      oncomment: noop,
      ondeclaration: noop,
      onend: noop,
      onopentagend: noop,
      onprocessinginstruction: noop,
      onselfclosingtag: noop,
      ontext: noop,
      ontextentity: noop,
    },
  );

  function flushOutput(): Buffer | undefined {
    const end = windowStart + window.length;
    sendUpTo(attribute?.start ?? end);
    // A name may have begun in this chunk.
    const keepFrom = Math.max(windowStart, Math.min(sent, end - MAX_NAME_LENGTH));
    [window, windowStart] = [sliceWindow(keepFrom, end), keepFrom];
    const bytes = output ? Buffer.from(output, "latin1") : undefined;
    output = "";
    return bytes;
  }

  return new Transform({
    transform(chunk: Buffer, _, done) {
      const text = chunk.toString("latin1");
      window += text;
      tokenizer.write(text);
      done(null, flushOutput());
    },
    flush(done) {
      finishAttribute();
      done(null, flushOutput());
    },
  });
}
