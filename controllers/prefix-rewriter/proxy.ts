import http from "node:http";
import https from "node:https";
import { type Duplex, pipeline } from "node:stream";
import { createBodyTransforms, filterAcceptEncoding, rewriteHeaders } from "./response.ts";
import { normalizeHost, type RewriteContext } from "./urls.ts";

export interface Backend {
  readonly listenPort: number;
  readonly prefix: string;
  readonly host: string;
  readonly port: number;
  readonly tls?: { readonly ca: string; readonly servername: string };
}

/** Apps that forward a whole token in cookies exceed Node.js's default limit. */
const maxHeaderSize = 262_144;
const IDEMPOTENT_METHODS = new Set(["GET", "HEAD", "OPTIONS"]);

const hasBody = ({ headers }: http.IncomingMessage): boolean =>
  "transfer-encoding" in headers || Number(headers["content-length"]) > 0;

/** The status line and headers, for a raw socket that is detached from the HTTP server. */
function serializeResponseHead({ statusCode, statusMessage, headers }: http.IncomingMessage): Buffer {
  const fields = Object.entries(headers).flatMap(([name, value]) => [value].flat().map((item) => `${name}: ${item}`));
  return Buffer.from([`HTTP/1.1 ${statusCode} ${statusMessage}`, ...fields, "", ""].join("\r\n"), "latin1");
}

function dropConnectionHeaders({ headers }: http.IncomingMessage): void {
  delete headers.connection;
  delete headers["keep-alive"];
  delete headers["transfer-encoding"];
}

/** Proxies requests, whose prefix Traefik has stripped, to one app, and adds the prefix to URLs in its responses. */
export function createProxyServer({ prefix, host, port, tls }: Backend): http.Server {
  const client = tls ? https : http;
  // As for Traefik, an intermediate CA is a trust anchor.
  const agent = new client.Agent({ keepAlive: true, ...(tls && { ...tls, allowPartialTrustChain: true }) });
  const labels = host.split(".");
  const backendHosts = labels.map((_, index) => normalizeHost(`${labels.slice(0, index + 1).join(".")}:${port}`));
  const getRewriteContext = ({ headers }: http.IncomingMessage): RewriteContext => ({
    prefix,
    hosts: [normalizeHost(headers.host ?? ""), ...backendHosts],
  });
  const createUpstreamRequest = ({ method, url, headers }: http.IncomingMessage): http.ClientRequest =>
    client.request({ agent, host, port, method, path: url, headers, maxHeaderSize });

  function proxyRequest(request: http.IncomingMessage, response: http.ServerResponse): void {
    const upstream = createUpstreamRequest(request);
    response.on("close", () => response.writableFinished || upstream.destroy());
    upstream.on("error", (error) => {
      if (response.headersSent || response.destroyed) return;
      // The app closed an idle connection just as it was reused.
      if (upstream.reusedSocket && IDEMPOTENT_METHODS.has(upstream.method) && !hasBody(request)) {
        return proxyRequest(request, response);
      }
      console.error(`${prefix}: ${error.message}`);
      response.writeHead(502, { "content-type": "text/plain" }).end("Bad Gateway");
    });
    upstream.on("response", (upstreamResponse) => {
      const context = getRewriteContext(request);
      dropConnectionHeaders(upstreamResponse);
      rewriteHeaders(upstreamResponse.headers, context);
      const stages = createBodyTransforms(request, upstreamResponse, context);
      try {
        response.writeHead(upstreamResponse.statusCode ?? 502, upstreamResponse.headers);
      } catch (error) {
        return void upstream.destroy(error as Error);
      }
      // A streaming response may delay its first body bytes.
      if (!upstreamResponse.headers["content-length"]) response.flushHeaders();
      if (stages.length > 0) pipeline([upstreamResponse, ...stages, response], () => {});
      else upstreamResponse.on("error", () => response.destroy()).pipe(response);
    });
    if (hasBody(request)) request.pipe(upstream);
    else upstream.end();
  }

  function proxyUpgrade(request: http.IncomingMessage, socket: Duplex, clientHead: Buffer): void {
    const upstream = createUpstreamRequest(request);
    socket.on("error", () => {}).on("close", () => upstream.destroy());
    upstream.on("error", (error) => {
      console.error(`${prefix}: ${error.message}`);
      socket.destroy();
    });
    upstream.on("upgrade", (upstreamResponse, peer, upstreamHead) => {
      rewriteHeaders(upstreamResponse.headers, getRewriteContext(request));
      socket.write(Buffer.concat([serializeResponseHead(upstreamResponse), upstreamHead]));
      peer.write(clientHead);
      pipeline(socket, peer, socket, () => {});
    });
    upstream.on("response", (upstreamResponse) => {
      dropConnectionHeaders(upstreamResponse);
      rewriteHeaders(upstreamResponse.headers, getRewriteContext(request));
      upstreamResponse.headers.connection = "close";
      socket.write(serializeResponseHead(upstreamResponse));
      pipeline(upstreamResponse, socket, () => socket.destroy());
    });
    upstream.end();
  }

  // Traefik, the only client, enforces the timeouts and closes idle connections.
  const server = http.createServer({ maxHeaderSize, requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) => {
    const accepted = request.headers["accept-encoding"];
    if (accepted) request.headers["accept-encoding"] = filterAcceptEncoding(accepted);
    proxyRequest(request, response);
  });
  return server.on("upgrade", proxyUpgrade);
}
