import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sendForJson } from "../../components/clients/http/request.ts";
import { Kubernetes } from "../../components/clients/kubernetes/client.ts";
import { Informer } from "../../components/clients/kubernetes/informer.ts";
import { OpenStack } from "../../components/clients/openstack/client.ts";
import { METADATA_KEYS } from "../../components/contracts/identifiers.ts";
import { listServers } from "../../components/discovery/owned-resources.ts";
import { startHttpServer } from "./support/machine.ts";

async function startFakeCloud(handler) {
  const { url, requests } = await startHttpServer(handler);
  const endpoints = { compute: `${url}/v2.1`, network: `${url}/v2.0`, image: `${url}/v2`, loadBalancer: url };
  return { cloud: new OpenStack({ token: "token", endpoints, tls: {} }), requests };
}

describe("the OpenStack client", () => {
  test.each([
    [
      "Nova's and Neutron's links",
      (query) => ({ items_links: [{ rel: "next", href: `http://127.0.0.1:1/wrong?${query}` }] }),
    ],
    ["Glance's", (query) => ({ next: `/v2/items?${query}` })],
  ])("follows %s through every page, on the configured host", async (_, link) => {
    const { cloud, requests } = await startFakeCloud(({ query }) => {
      const from = Number(query.get("marker"));
      return { items: [1, 2, 3, 4, 5].slice(from, from + 2), ...link(`name=a%26b&marker=${from + 2}`) };
    });
    expect(await cloud.list("compute", "/items", "items", { name: "a&b" })).toEqual([1, 2, 3, 4, 5]);
    const requested = requests.map(
      ({ path, query, headers }) => `${path} ${query.get("name")} ${headers["x-auth-token"]}`,
    );
    expect(new Set(requested)).toEqual(new Set(["/v2.1/items a&b token"]));
  });

  test.each([
    ["a 503", () => [503, {}]],
    ["a dropped connection", (response) => void response.destroy()],
  ])("retries after %s", async (_, fail) => {
    const { cloud, requests } = await startFakeCloud((_, response) =>
      requests.length > 1 ? { output: "é" } : fail(response),
    );
    expect(await cloud.getConsoleOutput("a")).toBe("é");
    expect(requests.map(({ body }) => body)).toEqual(Array(2).fill({ "os-getConsoleOutput": {} }));
  });

  test("keeps the filters that Octavia's links omit", async () => {
    const { cloud, requests } = await startFakeCloud(({ query }) => ({
      items: [1],
      items_links: query.has("marker") ? [] : [{ rel: "next", href: "/items?limit=1&marker=1" }],
    }));
    await cloud.list("loadBalancer", "/items", "items", { description: "ours" });
    expect(requests.map(({ query }) => String(query))).toEqual([
      "description=ours",
      "limit=1&marker=1&description=ours",
    ]);
  });

  test.each([
    [429, "0", "compute", "GET", 2],
    [413, new Date(0).toUTCString(), "compute", "GET", 2],
    [413, "", "compute", "GET", 1],
    [503, "3600", "compute", "GET", 1],
    [409, "", "loadBalancer", "DELETE", 2],
    [409, "", "loadBalancer", "POST", 1],
    [409, "", "network", "DELETE", 1],
  ])("a %i with Retry-After '%s' to %s's %s takes %i calls", async (status, retryAfter, service, method, calls) => {
    const { cloud, requests } = await startFakeCloud((_, response) => {
      if (retryAfter) response.setHeader("Retry-After", retryAfter);
      return [requests.length > 1 ? 200 : status, {}];
    });
    const outcome = await cloud.call(service, method, "/").catch((error) => error.status);
    expect([outcome, requests.length]).toEqual([calls > 1 ? {} : status, calls]);
  });

  test("does not retry a 403, and reports the service's message", async () => {
    const { cloud, requests } = await startFakeCloud(() => [
      403,
      { forbidden: { message: 'Policy forbids "limits".' } },
    ]);
    await expect(cloud.get("compute", "/limits")).rejects.toThrow(/GET .*\/limits: 403 Policy forbids "limits"\.$/);
    expect(requests).toHaveLength(1);
  });
});

test("discovery omits another cluster's servers, whatever their names", async () => {
  const server = (id, metadata) => ({ id, name: "dev-node-12345678", image: "", flavor: {}, metadata });
  const servers = [
    server("a", { [METADATA_KEYS.cluster]: "ours" }),
    server("b", { [METADATA_KEYS.cluster]: "theirs" }),
    server("c", {}),
  ];
  const { cloud } = await startFakeCloud(() => ({ servers }));
  expect((await listServers(cloud, "ours")).map(({ id }) => id)).toEqual(["a"]);
});

test("a response timeout names the server", async () => {
  const { url } = await startHttpServer(() => undefined);
  await expect(sendForJson(url, { timeout: 50 })).rejects.toThrow(
    /127\.0\.0\.1:\d+ accepted the connection, but does not answer/,
  );
});

test("the Kubernetes client distinguishes a 404 from a failure, and reads its token for each call", async () => {
  const { url, requests } = await startHttpServer(({ path }) => [Number(path.slice(1)), { message: "no" }]);
  const kube = new Kubernetes({ server: url }, () => `token-${requests.length}`);
  expect([await kube.get("/404"), await kube.delete("/404")]).toEqual([undefined, undefined]);
  await expect(kube.get("/500")).rejects.toMatchObject({ status: 500 });
  expect(requests.at(-1).headers.authorization).toBe("Bearer token-2");
});

describe("an informer", () => {
  const buildObject = (name, resourceVersion) => ({ metadata: { name, resourceVersion } });
  const formatEvent = (type, name, version) => `${JSON.stringify({ type, object: buildObject(name, version) })}\n`;
  const waitForAssertion = (assertion) => vi.waitFor(assertion, { timeout: 20_000, interval: 10 });

  async function startInformer() {
    const api = { items: [buildObject("a", "1")], watches: [] };
    const { url } = await startHttpServer(({ query }, response) => {
      if (!query.has("watch")) return { items: api.items, metadata: { resourceVersion: "1" } };
      response.flushHeaders();
      api.watches.push({ from: query.get("resourceVersion"), response });
    });
    const kube = new Kubernetes({ server: url });
    // An informer never stops, so its next call must never settle.
    onTestFinished(() =>
      Object.assign(kube, { call: () => new Promise(() => {}), stream: () => new Promise(() => {}) }),
    );
    const mirror = new Informer(kube, "/api/v1/nodes");
    await waitForAssertion(() => expect(api.watches).toHaveLength(1));
    return { api, mirror, names: () => [...mirror.items.keys()], stream: api.watches[0].response };
  }

  test("parses events at any chunk boundary, and resumes where a watch ended", async () => {
    const { api, names, stream } = await startInformer();
    expect(names()).toEqual(["a"]);
    const events = Buffer.from(
      formatEvent("ADDED", "é", "2") + formatEvent("DELETED", "a", "3") + formatEvent("BOOKMARK", undefined, "9"),
    );
    for (const byte of events) stream.write(Buffer.of(byte));
    stream.end();
    await waitForAssertion(() => expect(api.watches[1]?.from).toBe("9"));
    expect(names()).toEqual(["é"]);
  });

  test.each([
    ["its version has expired", (stream) => stream.write(formatEvent("ERROR"))],
    ["the connection breaks", (stream) => stream.write('{"type":"ADD', () => stream.destroy())],
  ])("lists again when %s", async (_, injectFault) => {
    const { api, mirror, names, stream } = await startInformer();
    api.items = [buildObject("b", "5")];
    injectFault(stream);
    await waitForAssertion(() => expect(names()).toEqual(["b"]));
    expect(mirror.error).toBeUndefined();
  });
});
