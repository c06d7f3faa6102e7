/** An app that assumes the base path `/`. The gateway's scenario runs it in a pod: HTTP on port 8080, TLS on 8443. */
import { createHash } from "node:crypto";
import http from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";

const PAGE = '<link rel=stylesheet href="/site.css"><a href="/next">né</a><a href="https://example.org/">out</a>';
const MEBIBYTE = Buffer.alloc(2 ** 20, "x");

function handleRequest(request, response) {
  const html = { "content-type": "text/html; charset=utf-8" };
  switch (request.url) {
    case "/page":
      return response.writeHead(200, html).end(PAGE);
    case "/packed":
      return response.writeHead(200, { ...html, "content-encoding": "gzip" }).end(gzipSync(PAGE));
    case "/login":
      return response.writeHead(302, { location: "/home?a=1", "set-cookie": ["id=1; Path=/", "b=2; Path=/b"] }).end();
    case "/events":
      return response.writeHead(200, { "content-type": "text/event-stream" }).write("data: first\n\n");
    case "/gibibyte":
      return Readable.from(Array(1024).fill(MEBIBYTE)).pipe(response);
    default:
      response.writeHead(200, { "content-type": "application/json", "x-powered-by": "plain-app" });
      return response.end(JSON.stringify({ url: request.url, headers: request.headers }));
  }
}

/** Echoes one short text frame after another. */
function handleUpgrade(request, socket) {
  const key = `${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
  const accept = `Sec-WebSocket-Accept: ${createHash("sha1").update(key).digest("base64")}`;
  socket.write(`HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n${accept}\r\n\r\n`);
  socket.on("error", () => {});
  socket.on("data", (frame) => {
    const payload = frame.subarray(6).map((byte, index) => byte ^ frame[2 + (index % 4)]);
    socket.write(Buffer.from([frame[0], payload.length, ...payload]));
  });
}

http.createServer(handleRequest).on("upgrade", handleUpgrade).listen(8080);
https.createServer({ cert: process.env.CERT, key: process.env.KEY }, handleRequest).listen(8443);
process.on("SIGTERM", () => process.exit());
