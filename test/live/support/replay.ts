/** An HTTP proxy that records the cloud's responses to a preview, or replays them with no cloud. */
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

async function forwardRequest(request) {
  const { host: _, connection: __, ...headers } = request.headers;
  const upstream = await fetch(request.url, {
    method: request.method,
    headers,
    body: (await text(request)) || undefined,
  });
  return { status: upstream.status, body: await upstream.json(), token: upstream.headers.get("x-subject-token") };
}

/** `responses` is keyed by method and path. Returns the environment that routes a process through the proxy. */
export async function startReplay(responses, isRecording) {
  const server = createServer(async (request, response) => {
    const key = `${request.method} ${request.url.split("?")[0]}`;
    const { token, ...recorded } = isRecording
      ? await forwardRequest(request)
      : (responses[key] ?? { status: 404, body: { message: `${key} was not recorded` } });
    if (isRecording) responses[key] = recorded;
    response.writeHead(recorded.status, { "content-type": "application/json", "x-subject-token": token ?? "replayed" });
    response.end(JSON.stringify(recorded.body));
  });
  server.on("connect", (_, socket) => socket.on("error", () => {}).end("HTTP/1.1 502 Bad Gateway\r\n\r\n"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  // The stored cluster no longer exists, and the proxy rejects CONNECT, so calls to its API fail at once.
  return { env: { HTTP_PROXY: url, HTTPS_PROXY: url }, stop: () => server.close() };
}
