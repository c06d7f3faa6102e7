/** Rewrites the headers and body of an upstream response. */
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import type { Transform } from "node:stream";
import zlib from "node:zlib";
import { createHtmlRewriter } from "./html.ts";
import { type RewriteContext, rewriteCookie, rewriteLinkHeader, rewriteRefresh, rewriteUrl } from "./urls.ts";

const HEADER_REWRITERS = Object.entries({
  location: rewriteUrl,
  "content-location": rewriteUrl,
  refresh: rewriteRefresh,
  link: rewriteLinkHeader,
  "set-cookie": rewriteCookie,
});

const DECODERS = new Map<string, () => Transform>([
  ["gzip", zlib.createGunzip],
  ["deflate", zlib.createInflate],
  ["br", zlib.createBrotliDecompress],
  ["zstd", zlib.createZstdDecompress],
]);

/** Headers that describe the upstream body's bytes, and are invalid once it is rewritten. */
const BODY_DEPENDENT_HEADERS = ["content-length", "content-encoding", "accept-ranges", "content-digest", "repr-digest"];

/** Returns the Accept-Encoding value without the codings that have no decoder here. */
export const filterAcceptEncoding = (accepted: string): string =>
  accepted
    .split(",")
    .filter((coding) => DECODERS.has(coding.replace(/;.*/, "").trim().toLowerCase()))
    .join(",")
    .trim() || "identity";

export function rewriteHeaders(headers: IncomingHttpHeaders, context: RewriteContext): void {
  for (const [name, rewrite] of HEADER_REWRITERS) {
    const value = headers[name];
    if (value)
      headers[name] = Array.isArray(value) ? value.map((item) => rewrite(item, context)) : rewrite(value, context);
  }
}

/** Returns the transforms for the body, if it is HTML. Updates the response's headers to match. */
export function createBodyTransforms(
  request: IncomingMessage,
  { headers, statusCode }: IncomingMessage,
  context: RewriteContext,
): Transform[] {
  const isHtml =
    /^(text\/html|application\/xhtml\+xml)\s*(;|$)/i.test(headers["content-type"] ?? "") &&
    !/^attachment/i.test(headers["content-disposition"] ?? "");
  if (!isHtml || statusCode === 206 || headers["content-length"] === "0") return [];
  const coding = headers["content-encoding"]?.toLowerCase() ?? "identity";
  const decoder = DECODERS.get(coding);
  if (!decoder && coding !== "identity") return [];

  const compress = decoder && /\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))/i.test(request.headers["accept-encoding"] ?? "");
  for (const name of BODY_DEPENDENT_HEADERS) delete headers[name];
  if (compress) headers["content-encoding"] = "gzip";
  if (headers.etag?.startsWith('"')) headers.etag = `W/${headers.etag}`;
  if (request.method === "HEAD" || statusCode === 204 || statusCode === 304) return [];
  return [
    ...(decoder ? [decoder()] : []),
    createHtmlRewriter(context),
    // Flushed after each chunk, for streamed pages.
    ...(compress ? [zlib.createGzip({ flush: zlib.constants.Z_SYNC_FLUSH })] : []),
  ];
}
