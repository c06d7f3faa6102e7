import { once } from "node:events";
import http from "node:http";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import zlib from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { createHtmlRewriter } from "../../controllers/prefix-rewriter/html.ts";
import { createProxyServer } from "../../controllers/prefix-rewriter/proxy.ts";
import { rewriteCookie, rewriteUrl } from "../../controllers/prefix-rewriter/urls.ts";

const rewriteTarget = { prefix: "/addons/x", hosts: ["gate.example", "app:8080"] };

test.each([
  ["/", "/addons/x/"],
  [" /a?b#c", "/addons/x/a?b#c"],
  ["/addons/x/a", "/addons/x/a"],
  ["/addons/xy", "/addons/x/addons/xy"],
  ["http://GATE.example/a", "/addons/x/a"],
  ["https://gate.example:443?q", "/addons/x/?q"],
  ["//app:8080/a", "/addons/x/a"],
  ["https://gate.example/addons/other/", "/addons/other/"],
  ...["a/b", "../a", "#a", "", "//cdn.example/a", "/\\cdn.example", "https://gate.example.org/", "mailto:a@b"].map(
    (url) => [url, url],
  ),
])("the URL %j becomes %j", (url, expected) => expect(rewriteUrl(url, rewriteTarget)).toBe(expected));

test.each([
  ["a=/b; path=/c; Secure", "a=/b; path=/addons/x/c; Secure"],
  ["path=/b", "path=/b"],
  ["a=1; Path=/addons/x", "a=1; Path=/addons/x"],
  ["__Host-a=1; Path=/; Secure", "__Host-a=1; Path=/; Secure"],
])("the cookie %j becomes %j", (cookie, expected) => expect(rewriteCookie(cookie, rewriteTarget)).toBe(expected));

describe("HTML", () => {
  const rewriteChunks = (chunks) => buffer(Readable.from(chunks).pipe(createHtmlRewriter(rewriteTarget)));
  // Each ^ is where the prefix belongs.
  const PAGE = `<!doctype html><BASE HREF=^/><a class='/a' href = '^/a?b&amp;c' title="href=/x">ü /a</a>
    <img src=^/i.png srcset="^/a,b.png 1x, ^/c.png 2x,//cdn/d.png 3x, data:a,/b 4x" data-src="/no" data="/no"/>
    <form action="^/post"><button formaction="^/other" href href=""></form><object data="^/o"></object>
    <meta content="0; URL='^/next'" http-equiv=refresh><meta name=a content="/no">
    <script src="^/s.js">"<a href='/no'>"</script><!-- <a href="/no"> --><textarea><a href="/no"></textarea>
    <a a-very-long-name-that-ends-in-href="/no" href="^/`;

  test("only links change, wherever the chunks end", () =>
    fc.assert(
      fc.asyncProperty(fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 }), async (sizes) => {
        const bytes = Buffer.from(PAGE.replaceAll("^", ""));
        const chunks = [];
        for (let offset = 0; offset < bytes.length; offset += chunks.at(-1).length) {
          chunks.push(bytes.subarray(offset, offset + sizes[chunks.length % sizes.length]));
        }
        expect(String(await rewriteChunks(chunks))).toBe(PAGE.replaceAll("^", rewriteTarget.prefix));
      }),
    ));

  test("bytes that are not UTF-8 pass", () =>
    fc.assert(
      fc.asyncProperty(fc.uint8Array({ minLength: 1 }), async (randomData) => {
        const buildPage = (url) => Buffer.concat([Buffer.from(`<a href="${url}">`), randomData]);
        expect(await rewriteChunks([buildPage("/")])).toEqual(buildPage("/addons/x/"));
      }),
    ));

  test("escaped slashes count", async () =>
    expect(String(await rewriteChunks(['<a href="&#x2F;a&#47;b">']))).toBe('<a href="/addons/x/a/b">'));

  test("an unterminated value is not buffered", () => {
    const stream = createHtmlRewriter(rewriteTarget);
    stream.write(`<img src="data:${"a".repeat(100_000)}`);
    expect(stream.read().length).toBeGreaterThan(100_000);
  });
});

describe("the proxy", () => {
  async function listenOnLoopback(server) {
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => {
      server.close().closeAllConnections();
    });
    return server.address().port;
  }

  async function startProxy(handler) {
    const app = http.createServer(handler);
    const port = await listenOnLoopback(
      createProxyServer({ prefix: rewriteTarget.prefix, host: "127.0.0.1", port: await listenOnLoopback(app) }),
    );
    const ask = async (options, body) =>
      (await once(http.request({ host: "127.0.0.1", port, ...options }).end(body), "response"))[0];
    return { app, port, ask };
  }

  const htmlHeaders = { "content-type": "text/html" };
  const [LINK, REWRITTEN] = ['<a href="/a">', '<a href="/addons/x/a">'];

  test.each([
    ["gzip", zlib.gzipSync],
    ["deflate", zlib.deflateSync],
    ["br", zlib.brotliCompressSync],
    ["zstd", zlib.zstdCompressSync],
  ])("rewrites a page compressed with %s", async (coding, compress) => {
    const body = compress(LINK);
    const headers = { ...htmlHeaders, "content-encoding": coding, "content-length": body.length, etag: '"1"' };
    const { ask } = await startProxy((_, response) => response.writeHead(200, headers).end(body));
    const compressed = await ask({ headers: { "accept-encoding": "gzip, br" } });
    expect(String(zlib.gunzipSync(await buffer(compressed)))).toBe(REWRITTEN);
    expect(compressed.headers.etag).toBe('W/"1"');
    expect(await text(await ask({ headers: { "accept-encoding": "gzip;q=0" } }))).toBe(REWRITTEN);
    expect(await text(await ask({ method: "HEAD" }))).toBe("");
  });

  test("offers the app only codings that it can decode", async () => {
    const { ask } = await startProxy(({ headers }, response) => response.end(headers["accept-encoding"]));
    expect(await text(await ask({ headers: { "accept-encoding": "dcb, br;q=0.5, *" } }))).toBe("br;q=0.5");
  });

  test.each([
    [200, { "content-type": "application/json" }],
    [200, { ...htmlHeaders, "content-disposition": "attachment" }],
    [206, htmlHeaders],
  ])("does not rewrite the body of %i %j", async (status, headers) => {
    const { ask } = await startProxy((_, response) => response.writeHead(status, headers).end(LINK));
    expect(await text(await ask({}))).toBe(LINK);
  });

  test("rewrites every header that contains a URL", async () => {
    const { ask } = await startProxy((request, response) => {
      const location = `http://${request.headers.host}/in`;
      response.writeHead(302, { location, refresh: "1;url=/r", link: "</a.css>; rel=preload" }).end();
    });
    expect((await ask({})).headers).toMatchObject({
      location: "/addons/x/in",
      refresh: "1;url=/addons/x/r",
      link: "</addons/x/a.css>; rel=preload",
    });
  });

  test.each([{}, { "transfer-encoding": "chunked" }])("passes an upload with %j", async (headers) => {
    const { ask } = await startProxy((request, response) => request.pipe(response));
    expect(await text(await ask({ method: "POST", headers }, "upload"))).toBe("upload");
  });

  test("streams a page, and closes the upstream connection when the client disconnects", async () => {
    const closed = Promise.withResolvers();
    const { ask } = await startProxy((_, response) =>
      response.on("close", closed.resolve).writeHead(200, htmlHeaders).write(LINK),
    );
    const proxyResponse = await ask({});
    expect(String((await once(proxyResponse, "data"))[0])).toBe(REWRITTEN);
    proxyResponse.destroy();
    await closed.promise;
  });

  test.each([htmlHeaders, {}])("does not pass a truncated response with %j as complete", async (headers) => {
    const { ask } = await startProxy((_, response) =>
      response.writeHead(200, headers).write(LINK, () => response.destroy()),
    );
    await expect(ask({}).then(text)).rejects.toThrow();
  });

  test("retries when the app drops a reused connection, but never repeats a POST", async () => {
    const used = new WeakSet();
    const { ask } = await startProxy(({ socket }, response) => {
      if (used.has(socket)) socket.destroy();
      else response.end("ok");
      used.add(socket);
    });
    expect([await text(await ask({})), await text(await ask({}))]).toEqual(["ok", "ok"]);
    expect((await ask({ method: "POST" })).statusCode).toBe(502);
  });

  test("passes a WebSocket, and the rejection of one", async () => {
    const { app, port } = await startProxy();
    new WebSocketServer({ server: app, path: "/ws" }).on("connection", (peer) =>
      peer.on("message", (m) => peer.send(m)),
    );
    const socket = new WebSocket(`ws://127.0.0.1:${port}/ws`);
    await once(socket, "open");
    socket.send("hello");
    expect(String((await once(socket, "message"))[0])).toBe("hello");
    socket.close(4000);
    expect((await once(socket, "close"))[0]).toBe(4000);
    await expect(once(new WebSocket(`ws://127.0.0.1:${port}/other`), "open")).rejects.toThrow("400");
  });
});
