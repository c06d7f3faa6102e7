/** The registry client, against small servers on loopback that behave as hosted registries do. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { parseReference } from "../../components/util/image-reference.ts";
import { computeDigest } from "../../controllers/kubepush/image.ts";
import { Repository } from "../../controllers/kubepush/repository.ts";
import { HttpAgentPool } from "../../controllers/kubepush/route.ts";

const OPENSSL_ARGS =
  "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
const PEM = execFileSync("openssl", OPENSSL_ARGS.split(" "), { encoding: "utf8", stdio: "pipe" });
const CREDENTIALS = btoa("me:password");
const BLOB = Buffer.from("layer");
const LAYER = { digest: computeDigest(BLOB), size: BLOB.length };

/** `handler` returns the status, the headers and a JSON body. */
async function startServer(handler, scheme = "https") {
  const seen = [];
  const server = scheme === "https" ? https.createServer({ key: PEM, cert: PEM }) : http.createServer();
  server.on("request", async (request, response) => {
    const { method, url, headers } = request;
    const call = { method, url: decodeURIComponent(url), auth: headers.authorization, body: await buffer(request) };
    seen.push(call);
    const [status, responseHeaders, json] = handler(call);
    response.writeHead(status, responseHeaders).end(JSON.stringify(json));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${server.address().port}`;
  return { server, seen, host, origin: `${scheme}://${host}` };
}

function createRepository({ host }, { ca = PEM, variables = {}, ...args } = {}) {
  const agents = new HttpAgentPool({ ca, variables });
  onTestFinished(() => agents.close());
  const [target, { signal }] = [parseReference(`${host}/team/app:1`), new AbortController()];
  return new Repository({ target, plainHTTP: false, login: CREDENTIALS, agents, signal, ...args });
}

const acceptUpload = ({ method }) => (method === "POST" ? [202, { location: "/upload?state=1" }] : [201]);
const buildChallenge = ({ origin }) => [401, { "www-authenticate": `Bearer realm="${origin}/token",service="r"` }];

test("exchanges credentials for a token, renews it on expiry, and sends neither to the blob store", async () => {
  let validToken = "first";
  const tokens = await startServer(({ auth }) =>
    auth === `Basic ${CREDENTIALS}` ? [200, {}, { token: validToken }] : [401],
  );
  const store = await startServer(() => [201]);
  const registry = await startServer(({ method, auth }) => {
    if (auth !== `Bearer ${validToken}`) return buildChallenge(tokens);
    return method === "POST" ? [202, { location: `${store.origin}/upload?state=1` }] : [201];
  });
  const repository = createRepository(registry);
  await repository.uploadBlob(LAYER, () => [BLOB]);
  validToken = "second";
  expect(await repository.publishManifest(Buffer.from("{}"))).toBe(computeDigest("{}"));
  expect(tokens.seen.map(({ url }) => url)).toEqual(
    Array(2).fill("/token?service=r&scope=repository:team/app:pull,push"),
  );
  expect(store.seen).toEqual([{ method: "PUT", url: `/upload?state=1&digest=${LAYER.digest}`, body: BLOB }]);
  expect(registry.seen.at(-1)).toMatchObject({ url: "/v2/team/app/manifests/1", body: Buffer.from("{}") });
});

test("sends nothing in clear text unless plainHTTP is set", async () => {
  const plain = await startServer(acceptUpload, "http");
  const insecureResponses = [
    buildChallenge(plain),
    [307, { location: plain.origin }],
    [202, { location: plain.origin }],
  ];
  for (const insecureResponse of insecureResponses) {
    const repository = createRepository(await startServer(() => insecureResponse));
    await expect(repository.uploadBlob(LAYER, () => [BLOB])).rejects.toThrow("is not encrypted");
  }
  await expect(createRepository(plain).checkAccess()).rejects.toThrow("set plainHTTP");
  expect(plain.seen).toEqual([]);
  await createRepository(plain, { plainHTTP: true }).uploadBlob(LAYER, () => [BLOB]);
  expect(plain.seen.at(-1).body).toEqual(BLOB);
});

test("names the cause of a 401, and tries a wrong password once", async () => {
  const registry = await startServer(() => [
    401,
    { "www-authenticate": "Basic" },
    { errors: [{ message: "no such user" }] },
  ]);
  await expect(createRepository(registry).checkAccess()).rejects.toThrow(
    "rejected the credentials from pushSecrets: 401 no such user",
  );
  expect(registry.seen.filter(({ auth }) => auth)).toHaveLength(1);
  await expect(createRepository(registry, { login: undefined }).checkAccess()).rejects.toThrow("requires credentials");
  await expect(createRepository(registry, { ca: "" }).checkAccess()).rejects.toThrow("self-signed certificate");
});

test("uploads a blob again after a transient failure", async () => {
  let failures = 1;
  const registry = await startServer((call) => (call.method === "PUT" && failures-- > 0 ? [503] : acceptUpload(call)));
  await createRepository(registry).uploadBlob(LAYER, () => [BLOB]);
  expect(registry.seen.filter(({ body }) => body.equals(BLOB))).toHaveLength(2);
});

test("mounts a blob from the base image's repository where the registry allows it", async () => {
  const registry = await startServer(({ method, url }) => [
    method === "HEAD" ? 404 : url.endsWith("from=open") ? 201 : 403,
  ]);
  const mountFrom = (image) => createRepository(registry).findOrMountBlob(LAYER, parseReference(image));
  expect(await mountFrom(`${registry.host}/open`)).toBe(true);
  expect(await mountFrom(`${registry.host}/closed`)).toBe(false);
  expect(await mountFrom("elsewhere.example/open")).toBe(false);
});

test("goes through a proxy with its password, and keeps that out of messages", async () => {
  const [registry, proxy] = [await startServer(acceptUpload), await startServer(() => [400], "http")];
  proxy.server.on("connect", ({ url, headers }, socket) => {
    const allowed = url === registry.host && headers["proxy-authorization"] === `Basic ${btoa("me:a#b")}`;
    if (!allowed) return socket.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    const upstream = connect(registry.server.address().port, "127.0.0.1");
    for (const end of [socket, upstream]) end.on("error", () => {});
    socket.pipe(upstream).pipe(socket);
  });
  const connectViaProxy = (password) =>
    createRepository(registry, { variables: { https_proxy: `http://me:${password}@${proxy.host}` } });
  await expect(connectViaProxy("planted").checkAccess()).rejects.toThrow(/^(?!.*planted).*407/);
  await connectViaProxy("a%23b").uploadBlob(LAYER, () => [BLOB]);
  expect(registry.seen.at(-1).body).toEqual(BLOB);
});
