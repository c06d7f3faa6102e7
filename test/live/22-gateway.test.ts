// Lab extras: browser prometheus
import { once } from "node:events";
import { readFileSync } from "node:fs";
import https from "node:https";
import { resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { WebSocket } from "ws";
import { parse } from "yaml";
import { buildDashboardManifests } from "../../components/addons/dashboard.ts";
import { createCa, issueCertificate } from "../../components/pki/certificates.ts";
import { parseSpec } from "../../components/spec/parse.ts";
import { IMAGES } from "../../components/spec/upstream.ts";
import { apply, get, KUBECONFIG, kubectl, listResources, tryCommand, tryKubectl } from "./support/commands.ts";
import { listServerIds, pulumi, readOutputs, up } from "./support/stack.ts";

const namespace = "gateway-test";
const SYSTEM_NAMESPACE_FLAG = "--namespace=kube-system";
const SPECIAL_CHARACTERS = '{{ env "HOME" }} $1 `x` \\ #';
const trustedCa = await createCa("apps", 3600);
const untrustedCa = await createCa("stranger", 3600);
const keyPair = await issueCertificate(trustedCa, { hosts: [`app.${namespace}.svc`] }, 3600);

const app = { service: "app", namespace, port: 8080 };
const routes = {
  app: {
    ...app,
    redirects: [
      { from: "/old", to: "/new", permanent: true },
      { from: "/docs", to: "https://example.org/$1?a=b" },
    ],
    requestHeaders: { "X-Team": SPECIAL_CHARACTERS },
    responseHeaders: { "X-Frame-Options": "DENY", "X-Powered-By": "" },
  },
  stripped: { ...app, prefix: "strip" },
  kept: { ...app, prefix: "keep" },
  open: { ...app, prefix: "keep", authentication: "none" },
  apart: { ...app, prefix: "keep", hostname: "apart.example.org" },
  secure: { ...app, port: 8443, caCertificate: trustedCa.cert },
  "secure-kept": { ...app, port: 8443, prefix: "keep", caCertificate: trustedCa.cert },
  impostor: { ...app, port: 8443, caCertificate: untrustedCa.cert },
  "impostor-kept": { ...app, port: 8443, prefix: "keep", caCertificate: untrustedCa.cert },
  unaware: { service: "unaware", namespace, port: 9090 },
};
const SETTINGS = { addons: { gateway: { api: true, routes }, monitoring: { prometheus: true } } };

const buildPodAndService = (name, ports, container) => [
  {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace, labels: { name } },
    spec: {
      terminationGracePeriodSeconds: 1,
      containers: [{ name, readinessProbe: { tcpSocket: { port: ports[0] }, periodSeconds: 1 }, ...container }],
    },
  },
  {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name, namespace },
    spec: { selector: { name }, ports: ports.map((port) => ({ name: `p${port}`, port })) },
  },
];

let [before, stack, origin, ca, basicAuthHeader] = [];

const encodeBasicAuth = (text) => `Basic ${Buffer.from(text).toString("base64")}`;

/** Every request verifies the gateway's certificate against the cluster's CA. */
async function openRequest(path, headers = { authorization: basicAuthHeader }, method = "GET") {
  const [response] = await once(https.request(origin, { path, ca, headers, method }).end(), "response");
  return response;
}

async function fetchResponse(...args) {
  const response = await openRequest(...args);
  const bytes = await buffer(response);
  const body = String(response.headers["content-encoding"] ? gunzipSync(bytes) : bytes);
  return { status: response.statusCode, headers: response.headers, body };
}

const fetchJson = async (...args) => JSON.parse((await fetchResponse(...args)).body);
const fetchRedirect = (...args) =>
  fetchResponse(...args).then(({ status, headers }) => `${status} ${headers.location}`);

beforeAll(async () => {
  before = await readOutputs().catch(() => ({}));
  if (!before.kubeconfig) before = await up();
  const source = readFileSync(new URL("support/plain-app.ts", import.meta.url), "utf8");
  await apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } });
  await kubectl("wait", "--for=create", "serviceaccount/default", "--namespace", namespace);
  await apply(
    ...buildPodAndService("app", [8080, 8443], {
      image: IMAGES.nodejs,
      command: ["node", "--input-type=module", "--eval", source],
      env: [
        { name: "CERT", value: keyPair.cert },
        { name: "KEY", value: keyPair.key },
      ],
    }),
    ...buildPodAndService("unaware", [9090], {
      image: IMAGES.prometheus,
      args: ["--config.file=/dev/null", "--storage.tsdb.path=/prometheus"],
    }),
  );
  stack = await up(SETTINGS);
  await kubectl("wait", "--for=condition=Ready", "pod", "--all", "--namespace", namespace, "--timeout=120s");
  origin = stack.addonUrls["kubernetes-api"];
  ca = Buffer.from(parse(stack.kubeconfig).clusters[0].cluster["certificate-authority-data"], "base64");
  basicAuthHeader = encodeBasicAuth(`addons:${stack.addonPassword}`);
  await vi.waitFor(async () => expect((await fetchResponse("/addons/app/")).status).toBe(200), 60_000);
});

afterAll(() => tryKubectl("delete", "namespace", namespace, "--wait=false"));

describe("paths", () => {
  test("the outputs name each route, on an address separate from the applications'", () => {
    expect(Object.keys(stack.addonUrls).sort()).toEqual(
      [...Object.keys(routes), "kubernetes-api", "prometheus"].sort(),
    );
    expect(stack.addonUrls.app).toBe(`${origin}/addons/app/`);
    expect(new URL(origin).hostname).not.toBe(stack.ingressAddress);
  });

  test.each([
    ["/addons/app/", "/"],
    ["/addons/app/a%2Fb?q=1", "/a%2Fb?q=1"],
    ["/addons/stripped/x?q=1", "/x?q=1"],
    ["/addons/kept/x?q=1", "/addons/kept/x?q=1"],
    ["/addons/secure/x", "/x"],
    ["/addons/secure-kept/x", "/addons/secure-kept/x"],
  ])("%s reaches the app as %s, without the password", async (path, url) => {
    const echoed = await fetchJson(path);
    expect(echoed.url).toBe(url);
    expect(echoed.headers).not.toHaveProperty("authorization");
    expect(echoed.headers["x-forwarded-proto"]).toBe("https");
  });

  test("a name that only starts like a route's is not found", async () => {
    for (const path of ["/addons/apple", "/addons/apple/", "/addons/", "/addons"]) {
      expect(await fetchResponse(path), path).toMatchObject({ status: 404, body: "404 page not found\n" });
    }
  });

  test("redirects", async () => {
    expect(await fetchRedirect("/addons/app", {})).toBe("301 /addons/app/");
    expect(await fetchRedirect("/addons/app?q=1", {}, "POST")).toBe("308 /addons/app/?q=1");
    expect(await fetchRedirect("/addons/app/old?q=1")).toBe("301 /addons/app/new?q=1");
    expect(await fetchRedirect("/addons/app/docs?q=1")).toBe("302 https://example.org/$1?a=b");
    expect((await fetchJson("/addons/app/older")).url).toBe("/older");
  });

  test("headers are set verbatim, and removed", async () => {
    const { headers, body } = await fetchResponse("/addons/app/");
    expect(JSON.parse(body).headers["x-team"]).toBe(SPECIAL_CHARACTERS);
    expect(headers["x-frame-options"]).toBe("DENY");
    expect(headers).not.toHaveProperty("x-powered-by");
  });

  test("a route with a host name of its own shares it with no other", async () => {
    const hostHeaders = { authorization: basicAuthHeader, host: "apart.example.org" };
    expect((await fetchResponse("/addons/apart/", hostHeaders)).status).toBe(200);
    expect((await fetchResponse("/addons/app/", hostHeaders)).status).toBe(404);
    expect((await fetchResponse("/addons/apart/")).status).toBe(404);
  });

  test.each(["impostor", "impostor-kept"])("%s, whose certificate is not trusted, gets no request", async (name) => {
    expect((await fetchResponse(`/addons/${name}/`)).status).toBeGreaterThanOrEqual(500);
  });
});

describe("authentication", () => {
  test("the password is needed", async () => {
    for (const headers of [{}, { authorization: encodeBasicAuth("addons:wrong") }, { authorization: "Bearer x" }]) {
      expect((await fetchResponse("/addons/prometheus/", headers)).status).toBe(401);
    }
  });

  test("an app with its own authentication receives its credentials, but never the gateway's", async () => {
    expect((await fetchJson("/addons/open/")).headers).not.toHaveProperty("authorization");
    for (const authorization of ["Bearer token", encodeBasicAuth("admin:own")]) {
      expect((await fetchJson("/addons/open/", { authorization })).headers.authorization).toBe(authorization);
    }
  });

  test("the API accepts a bearer token, and any other request is anonymous", async () => {
    const token = await kubectl("create", "token", "default", "--namespace", namespace);
    expect(await kubectl("auth", "whoami")).toContain("kubernetes-admin");
    const review = await tryCommand("kubectl", [
      "--kubeconfig=/dev/null",
      `--server=${origin}`,
      `--token=${token}`,
      "--insecure-skip-tls-verify",
      "auth",
      "whoami",
    ]);
    expect(review.output).toContain(`system:serviceaccount:${namespace}:default`);
    for (const headers of [{}, { authorization: basicAuthHeader }]) {
      expect((await fetchJson("/api/v1/secrets", headers)).message).toContain('User "system:anonymous" cannot list');
    }
  });

  test("other pods cannot bypass the gateway to Prometheus", async () => {
    const fetchFromPod = (url) =>
      tryKubectl("exec", "--namespace", namespace, "app", "--", "wget", "-qO/dev/null", "-T2", url);
    expect((await fetchFromPod("http://unaware:9090/-/ready")).code).toBe(0);
    expect((await fetchFromPod("http://prometheus.kube-system/addons/prometheus/-/ready")).output).toMatch(/timed out/);
  });
});

describe("an app that is not configured with its prefix", () => {
  test("has its Location and its cookies rewritten", async () => {
    expect((await fetchResponse("/addons/app/login")).headers).toMatchObject({
      location: "/addons/app/home?a=1",
      "set-cookie": ["id=1; Path=/addons/app/", "b=2; Path=/addons/app/b"],
    });
  });

  test.each(["page", "packed"])("has the links in /%s rewritten", async (page) => {
    expect(
      (await fetchResponse(`/addons/app/${page}`, { authorization: basicAuthHeader, "accept-encoding": "gzip" })).body,
    ).toBe(
      '<link rel=stylesheet href="/addons/app/site.css"><a href="/addons/app/next">né</a>' +
        '<a href="https://example.org/">out</a>',
    );
  });

  test("has its scripts' requests redirected to it, not to the API", async () => {
    const referer = `${origin}/addons/app/page`;
    expect(await fetchRedirect("/api/v1/things?q=1", { referer }, "POST")).toBe("307 /addons/app/api/v1/things?q=1");
  });

  test("streams a gibibyte in bounded memory", async () => {
    let bytes = 0;
    for await (const chunk of await openRequest("/addons/app/gibibyte")) bytes += chunk.length;
    expect(bytes).toBe(2 ** 30);
    for (const { metadata } of (await get("pods", SYSTEM_NAMESPACE_FLAG, "--selector=k8s-app=addon-gateway")).items) {
      const status = await kubectl(
        "exec",
        SYSTEM_NAMESPACE_FLAG,
        metadata.name,
        "-c",
        "prefix-rewriter",
        "--",
        "cat",
        "/proc/1/status",
      );
      expect(Number(/VmHWM:\s*(\d+)/.exec(status)[1])).toBeLessThan(200 * 1024);
    }
  });
});

describe.each(["app", "stripped"])("through /addons/%s/", (name) => {
  test("a WebSocket works", async () => {
    const socket = new WebSocket(`${origin}/addons/${name}/socket`, {
      ca,
      headers: { authorization: basicAuthHeader },
    });
    await once(socket, "open");
    socket.send("hello");
    expect(String((await once(socket, "message"))[0])).toBe("hello");
    socket.terminate();
  });

  test("a stream arrives before it ends", async () => {
    const response = await openRequest(`/addons/${name}/events`);
    expect(String((await once(response, "data"))[0])).toBe("data: first\n\n");
    response.destroy();
  });
});

describe("monitoring", () => {
  test("kubectl top works, over verified connections", async () => {
    const listNodeNames = async () => (await kubectl("top", "nodes", "--no-headers")).match(/^\S+(?=\s+\d+m)/gm).sort();
    await expect.poll(listNodeNames).toEqual(stack.nodes.map(({ name }) => name).sort());
    await expect.poll(() => kubectl("top", "pods", SYSTEM_NAMESPACE_FLAG)).toMatch(/coredns\S+\s+\d+m/);
    expect((await get("apiservice", "v1beta1.metrics.k8s.io")).spec.insecureSkipTLSVerify).toBeUndefined();
  });

  test("Prometheus scrapes every API server and kubelet", async () => {
    const countHealthyTargets = async () => {
      const { data } = await fetchJson("/addons/prometheus/api/v1/query?query=sum+by(job)(up)");
      return Object.fromEntries(data.result.map(({ metric, value }) => [metric.job, Number(value[1])]));
    };
    const { length } = stack.nodes;
    const apiserver = stack.nodes.filter(({ pool }) => pool === "control-plane").length;
    await expect
      .poll(countHealthyTargets)
      .toMatchObject({ prometheus: 1, apiserver, kubelet: length, cadvisor: length });
  });

  test.each([
    ["prometheus", "is told its prefix"],
    ["unaware", "knows nothing of its prefix"],
  ])("Chromium runs a query in /addons/%s/, a Prometheus that %s", async (name) => {
    const browser = await chromium.launch({ executablePath: resolve("lab/bin/chromium") });
    try {
      const httpCredentials = { username: "addons", password: stack.addonPassword };
      const page = await browser.newPage({ httpCredentials, ignoreHTTPSErrors: true });
      const failures = [];
      page.on(
        "response",
        (response) => response.status() >= 400 && failures.push(`${response.status()} ${response.url()}`),
      );

      await page.goto(`${origin}/addons/${name}`);
      await page.locator("textarea[name=expr]").fill("vector(6 * 7007)");
      await page.getByRole("button", { name: "Execute" }).click();
      await page.locator(".console_table").getByText("42042").waitFor();
      await page.getByRole("link", { name: "Alerts" }).click();
      await page.getByRole("heading", { name: "Alerts" }).waitFor();
      expect(page.url()).toBe(`${origin}/addons/${name}/classic/alerts`);
      expect(failures).toEqual([]);
    } finally {
      await browser.close();
    }
  });
});

test("the API server accepts the dashboard, whose image the lab lacks", async () => {
  const settings = { kubernetesVersion: "1.37.4", image: "x", flavor: "x", api: { allowedCidrs: ["0.0.0.0/0"] } };
  const items = buildDashboardManifests(parseSpec({ ...settings, addons: { dashboard: true } }, "dev"));
  const flags = ["--kubeconfig", KUBECONFIG, "create", "--dry-run=server", "--validate=strict", "-f", "-"];
  const { code, output } = await tryCommand("kubectl", flags, {
    input: JSON.stringify({ apiVersion: "v1", kind: "List", items }),
  });
  expect(output).toContain("deployment.apps/dashboard created");
  expect(code).toBe(0);
});

test("another run would change nothing", () => pulumi("preview", SETTINGS, "--expect-no-changes"));

test("disabling them deletes all their resources, and no server was replaced", async () => {
  const after = await up();
  expect(listServerIds(stack)).toEqual(listServerIds(before));
  expect(listServerIds(after)).toEqual(listServerIds(before));
  expect(after.addonUrls).toEqual({});
  expect(after.addonPassword).toBeFalsy();
  const kinds =
    "all,secrets,configmaps,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings," +
    "poddisruptionbudgets,networkpolicies,apiservices";
  const selector = "--selector=openstack-k8s.io/addon in (gateway,monitoring,prometheus)";
  await expect.poll(() => kubectl("get", kinds, "--all-namespaces", selector, "--output=name")).toBe("");
  expect(JSON.stringify(await listResources("floating", "ip"))).not.toContain(`"${new URL(origin).hostname}"`);
});
