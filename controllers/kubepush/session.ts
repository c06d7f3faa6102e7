/** Requests to one registry, with its Basic or token authentication. */

import http from "node:http";
import { Readable } from "node:stream";
import { HttpError, openRequest } from "../../components/clients/http/request.ts";
import type { RegistryCredentials } from "./credentials.ts";
import type { HttpAgentPool } from "./route.ts";

const IDLE_TIMEOUT_MS = 20_000;
/** A registry may take long to store a large layer that it has received. */
const UPLOAD_IDLE_TIMEOUT_MS = 300_000;
const MAX_RESPONSE_LENGTH = 2 ** 20;
const MAX_REQUEST_COUNT = 6;
/** Of a TLS handshake that the peer answers in plain text. */
const PLAIN_HTTP_CODES = ["EPROTO", "ERR_SSL_WRONG_VERSION_NUMBER", "ERR_SSL_PACKET_LENGTH_TOO_LONG"];

export interface RegistryRequest {
  readonly method: string;
  readonly headers?: http.OutgoingHttpHeaders;
  /** Called once per attempt. */
  readonly body?: () => AsyncIterable<Buffer> | Iterable<Buffer>;
}

export interface RegistryResponse {
  readonly url: URL;
  readonly status: number;
  readonly headers: http.IncomingHttpHeaders;
  /** Empty unless the body is a JSON object. */
  readonly json: { errors?: { message?: string }[]; token?: string; access_token?: string };
}

export interface RegistrySessionArgs {
  readonly origin: string;
  readonly scope: string;
  readonly login: RegistryCredentials | undefined;
  readonly agents: HttpAgentPool;
  readonly signal: AbortSignal;
}

async function readJsonBody(response: http.IncomingMessage): Promise<RegistryResponse["json"]> {
  let body = "";
  for await (const chunk of response.setEncoding("utf8")) {
    body += chunk;
    if (body.length > MAX_RESPONSE_LENGTH) break;
  }
  try {
    return { ...JSON.parse(body) };
  } catch {
    return {};
  }
}

export class RegistrySession {
  readonly #args: RegistrySessionArgs;
  readonly #origin: URL;
  #authorization: string | undefined;

  constructor(args: RegistrySessionArgs) {
    this.#args = args;
    this.#origin = new URL(args.origin);
  }

  /** Follows redirects and handles one auth challenge. Only the registry's origin gets the credentials or token. */
  async send(target: string | URL, request: RegistryRequest): Promise<RegistryResponse> {
    let url = new URL(target, this.#origin);
    let challenged = false;
    for (let requestCount = 0; requestCount < MAX_REQUEST_COUNT; requestCount++) {
      const isRegistryOrigin = url.origin === this.#origin.origin;
      const response = await this.#sendOnce(url, request, isRegistryOrigin ? this.#authorization : undefined);
      const { location, "www-authenticate": challenge } = response.headers;
      if (response.status === 401 && isRegistryOrigin && challenge && !challenged) {
        challenged = true;
        this.#authorization = await this.#resolveChallenge(challenge);
      } else if (response.status >= 300 && response.status < 400 && location) url = new URL(location, url);
      else return response;
    }
    throw new HttpError(310, `${this.#origin.host} redirects without end.`);
  }

  /** Builds the error for a failed response. Of its body, only the registry's `errors` messages are quoted. */
  createHttpError({ url, status, json: { errors } }: RegistryResponse): HttpError {
    const errorMessages = Array.isArray(errors) ? errors.map((error) => error?.message).join("; ") : "";
    const statusText = `${status} ${errorMessages || http.STATUS_CODES[status]}`;
    if (status !== 401 && status !== 403) return new HttpError(status, `${url.host} answered ${statusText}.`);
    const cause = this.#args.login
      ? "rejected the credentials from pushSecrets"
      : "requires credentials in pushSecrets";
    return new HttpError(status, `${url.host} ${cause}: ${statusText}.`);
  }

  async #resolveChallenge(challenge: string): Promise<string | undefined> {
    const { login, scope } = this.#args;
    const basic = login && `Basic ${login}`;
    if (!/^bearer /i.test(challenge)) return basic;
    const pairs = challenge.matchAll(/(\w+)=(?:"([^"]*)"|([^\s,]*))/g);
    const parameters = Object.fromEntries(
      pairs.map(([, key = "", quoted, bare]) => [key.toLowerCase(), quoted ?? bare]),
    );
    const url = new URL(parameters.realm ?? "", this.#origin);
    if (parameters.service) url.searchParams.set("service", parameters.service);
    for (const scopeName of new Set([scope, ...(parameters.scope?.split(" ") ?? [])]))
      url.searchParams.append("scope", scopeName);
    const response = await this.#sendOnce(url, { method: "GET" }, basic);
    const token = response.json.token ?? response.json.access_token;
    if (response.status !== 200 || !token) throw this.createHttpError(response);
    return `Bearer ${token}`;
  }

  async #sendOnce(
    url: URL,
    { method, headers, body }: RegistryRequest,
    authorization: string | undefined,
  ): Promise<RegistryResponse> {
    if (url.protocol !== "https:" && url.protocol !== this.#origin.protocol) {
      throw new HttpError(426, `${this.#origin.host} points to ${url.origin}, which is not encrypted.`);
    }
    const { agents, signal } = this.#args;
    try {
      const stream = body && Readable.from(body());
      const response = await openRequest(url.href, {
        method,
        signal,
        body: stream,
        agent: agents.getAgent(url),
        timeout: body ? UPLOAD_IDLE_TIMEOUT_MS : IDLE_TIMEOUT_MS,
        headers: { "User-Agent": "kubepush", ...headers, ...(authorization && { Authorization: authorization }) },
      });
      const json = await readJsonBody(response);
      // An error response can arrive while the request body is still being sent.
      if (stream && !stream.readableEnded) stream.destroy();
      return { url, status: response.statusCode ?? 0, headers: response.headers, json };
    } catch (error) {
      const { message, code } = error as NodeJS.ErrnoException;
      const cause = PLAIN_HTTP_CODES.includes(code ?? "")
        ? "it does not speak TLS; if that is intended, set plainHTTP"
        : message || code;
      throw new Error(`Cannot reach ${url.host}: ${cause}.`);
    }
  }
}
