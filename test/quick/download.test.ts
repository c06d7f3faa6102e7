import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, afterEach, beforeEach, expect, test, vi } from "vitest";
import { downloadFile } from "../../components/clients/http/download.ts";

const sha256 = createHash("sha256").update("definitions").digest("hex");
const requestedUrls = [];
const server = createServer(({ url }, response) => {
  requestedUrls.push(url);
  if (url === "/moved" || url === "/loop") response.writeHead(302, { location: url === "/loop" ? url : "/file" }).end();
  else response.writeHead(url.endsWith("/file") ? 200 : 404).end("definitions");
}).listen(0, "127.0.0.1");
await once(server, "listening");
const host = `127.0.0.1:${server.address().port}`;
const downloadText = (url, checksum = sha256) => downloadFile({ url, sha256: checksum, trustedCas: [] }).then(String);

beforeEach(() => {
  for (const name of ["http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"]) vi.stubEnv(name, undefined);
});
afterEach(() => vi.unstubAllEnvs());
afterAll(() => server.close());

test("it follows a redirect, but not a redirect loop", async () => {
  expect(await downloadText(`http://${host}/moved`)).toBe("definitions");
  await expect(downloadText(`http://${host}/loop`)).rejects.toThrow("it answers 302");
});

test("it rejects a checksum mismatch", () =>
  expect(downloadText(`http://${host}/file`, "0".repeat(64))).rejects.toThrow(`is ${sha256}, not 000`));

test("an error names the URL without its password", () =>
  expect(downloadText(`http://me:secret@${host}/missing`)).rejects.toThrow(
    `download http://${host}/missing: it answers 404`,
  ));

test("it goes through the proxy of the environment", async () => {
  vi.stubEnv("http_proxy", `http://${host}`);
  expect(await downloadText(`http://${host}/file`)).toBe("definitions");
  // Only a request to a proxy has an absolute URL.
  expect(requestedUrls.at(-1)).toBe(`http://${host}/file`);
});

test("an error omits the password of a proxy that denies the tunnel", async () => {
  server.on("connect", (_, socket) => socket.end("HTTP/1.1 403 Forbidden\r\n\r\n"));
  vi.stubEnv("https_proxy", `http://me:secret@${host}`);
  const { message } = await downloadText(`https://${host}/file`).catch((error) => error);
  expect(message).toContain("403");
  expect(message).not.toContain("secret");
});
