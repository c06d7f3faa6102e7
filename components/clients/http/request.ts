import http from "node:http";
import https from "node:https";
import { pipeline, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { getCACertificates } from "node:tls";
import pRetry from "p-retry";
import { getProxyUrl } from "./proxy.ts";

export class HttpError extends Error {
  readonly status: number;
  /** The delay in the response's `Retry-After` header. */
  readonly retryAfterMs: number | undefined;

  constructor(status: number, message: string, retryAfter = "") {
    super(message);
    this.status = status;
    const delayMs = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
    this.retryAfterMs = Number.isNaN(delayMs) ? undefined : Math.max(0, delayMs);
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof HttpError && statuses.includes(error.status);

/** For `catch`: turns those statuses into `undefined`. */
export const ignoreStatus =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (!hasStatus(error, ...statuses)) throw error;
  };

/** The peer has accepted the connection, so there is a route to it. */
export class ResponseTimeoutError extends Error {}

/** A bug in this package, which no retry fixes. */
export const isProgrammingError = (error: unknown): error is Error =>
  error instanceof TypeError || error instanceof ReferenceError || error instanceof RangeError;

/** Whether the same request might succeed on a retry. */
export const isTransient = (error: unknown): boolean =>
  error instanceof HttpError ? hasStatus(error, 429, 500, 502, 503, 504) : !isProgrammingError(error);

/** Whether the peer's certificate was rejected, by OpenSSL's and Node's codes. */
export const isUntrusted = (error: unknown): boolean =>
  /CERT|^UNABLE_TO_VERIFY|^INVALID_CA$/.test(String((error as NodeJS.ErrnoException).code));

const isTunnelDenied = (error: object): boolean =>
  "statusCode" in error && [403, 407].includes(Number(error.statusCode));

const MAX_RETRY_AFTER_MS = 120_000;

/** Up to five attempts of an idempotent call, honouring `Retry-After`. A 413 with that header is a rate limit. */
export function retryRequest<T>(call: () => Promise<T>): Promise<T> {
  async function shouldRetry({ error }: { error: Error }): Promise<boolean> {
    const delayMs = error instanceof HttpError ? error.retryAfterMs : undefined;
    const isRetryable = isTransient(error) || (hasStatus(error, 413) && delayMs !== undefined);
    if (!isRetryable || isUntrusted(error) || isTunnelDenied(error) || (delayMs ?? 0) > MAX_RETRY_AFTER_MS)
      return false;
    return sleep(delayMs ?? 0, true);
  }
  return pRetry(call, { retries: 4, minTimeout: 500, shouldRetry });
}

export interface HttpRequestOptions extends https.RequestOptions {
  readonly body?: string | Buffer | Readable | undefined;
}

/** Node.js's CAs, the system's store, which Node.js omits, and `additional`. */
export const listTrustedCas = (additional: readonly string[] = []): string[] => [
  ...new Set([...getCACertificates("default"), ...getCACertificates("system"), ...additional]),
];

/** Pools connections, and honours `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. A trusted CA may be an intermediate. */
export function createHttpAgent(url: string, tls: https.AgentOptions): http.Agent {
  const Agent = url.startsWith("https:") ? https.Agent : http.Agent;
  const proxy = getProxyUrl(url);
  return new Agent({
    keepAlive: true,
    allowPartialTrustChain: true,
    proxyEnv: { HTTP_PROXY: proxy, HTTPS_PROXY: proxy },
    ...tls,
  });
}

/** When a proxy denies a tunnel, Node.js puts its full URL in the error. */
export const redactUserInfo = (text: string): string => text.replace(/\/\/\S*@/g, "//");

/** Resolves on the headers of a response with any status. `timeout` is a socket idle timeout, not a total one. */
export function openRequest(url: string, { body, ...options }: HttpRequestOptions): Promise<http.IncomingMessage> {
  return new Promise<http.IncomingMessage>((resolve, reject) => {
    const request = (url.startsWith("https:") ? https : http).request(url, options, resolve).on("error", reject);
    request.on("timeout", () => {
      const { host } = new URL(url);
      const timeoutError = new ResponseTimeoutError(`${host} accepted the connection, but does not answer in time`);
      request.destroy(request.socket?.connecting === false ? timeoutError : new Error(`${host} does not answer`));
    });
    if (body instanceof Readable) return void pipeline(body, request, (error) => error && reject(error));
    if (body) request.setHeader("Content-Length", Buffer.byteLength(body));
    request.end(body);
  }).catch((error: Error) => {
    throw Object.assign(error, { message: redactUserInfo(error.message), stack: redactUserInfo(error.stack ?? "") });
  });
}

/** As `openRequest`, but a status of 300 or more throws an `HttpError`. */
export async function sendRequest(url: string, options: HttpRequestOptions): Promise<http.IncomingMessage> {
  const response = await openRequest(url, options);
  const status = response.statusCode ?? 0;
  if (status < 300) return response;
  const detail = await text(response);
  const messageMatch = /"(?:message|faultstring)": ?"((?:[^"\\]|\\.)*)"|<Message>(.*?)<\/Message>/.exec(detail);
  const message = messageMatch?.[1]?.replaceAll('\\"', '"') ?? messageMatch?.[2] ?? detail.slice(0, 300);
  const summary = `${options.method ?? "GET"} ${url.split("?")[0]}: ${status} ${message}`;
  throw new HttpError(status, summary, response.headers["retry-after"]);
}

export async function sendForJson<T>(url: string, call: HttpRequestOptions): Promise<T> {
  const response = await sendRequest(url, call);
  const body = await text(response);
  return (body && response.headers["content-type"]?.includes("json") ? JSON.parse(body) : body) as T;
}
