import { hash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import pRetry from "p-retry";
import { createHttpAgent, HttpError, isTransient, listTrustedCas, openRequest } from "./request.ts";

export interface DownloadArgs {
  readonly url: string;
  readonly sha256: string;
  /** Trusted in addition to the default CAs, as PEM. */
  readonly trustedCas: readonly string[];
}

const MAX_REDIRECTS = 5;

/** Not `fetch`, which ignores the proxy variables unless Node.js was started with a flag. */
async function fetchBytes(url: string, ca: string[], redirects = 0): Promise<Buffer> {
  const options = { agent: createHttpAgent(url, { ca, keepAlive: false }), timeout: 30_000 };
  const response = await openRequest(url, options);
  const { statusCode = 0, headers } = response;
  const body = await buffer(response);
  if (statusCode === 200) return body;
  if (statusCode >= 400 || !headers.location || redirects === MAX_REDIRECTS) {
    throw new HttpError(statusCode, `it answers ${statusCode}`);
  }
  return fetchBytes(new URL(headers.location, url).href, ca, redirects + 1);
}

/** A file's bytes, once they match the checksum. Errors omit any password in the URL. */
export async function downloadFile({ url, sha256, trustedCas }: DownloadArgs): Promise<Buffer> {
  const { origin, pathname } = new URL(url);
  const ca = listTrustedCas(trustedCas);
  const retries = { retries: 3, minTimeout: 500, shouldRetry: ({ error }: { error: Error }) => isTransient(error) };
  const bytes = await pRetry(() => fetchBytes(url, ca), retries).catch((error: Error) => {
    throw new Error(`This machine could not download ${origin}${pathname}: ${error.message}.`);
  });
  const actual = hash("sha256", bytes);
  if (actual !== sha256) throw new Error(`The checksum of ${origin}${pathname} is ${actual}, not ${sha256}.`);
  return bytes;
}
