/** The gateway's requests per second beside those of a bare Traefik route, on loopback. */
import { execFile, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { gunzipSync } from "node:zlib";
import pRetry from "p-retry";
import { buildController } from "../../components/addons/controller.ts";
import { buildGatewayArguments, GATEWAY_PORT } from "../../components/addons/gateway/gateway.ts";
import { hashWithBcrypt, hashWithSha1 } from "../../components/addons/gateway/password.ts";
import { listRewrittenBackends, renderRoutingConfig } from "../../components/addons/gateway/routing.ts";
import { createCa, issueCertificate } from "../../components/pki/certificates.ts";
import { parseSpec } from "../../components/spec/parse.ts";
import { TOOLS_DIRECTORY } from "./support/lab.ts";

const PASSWORD = "the benchmark's password";
const HTML_PAGE = '<p>Some words around <a href="/somewhere">a link</a>.</p>\n'.repeat(70);
const CASES = {
  "bare Traefik": "/bare/data",
  keep: "/addons/keep/data",
  strip: "/addons/strip/data",
  "rewrite, not HTML": "/addons/rewrite/data",
  "rewrite, HTML": "/addons/rewrite/page",
  "keep, a chosen password": "/chosen/data",
};

const MEBIBYTE = Buffer.alloc(2 ** 20);

async function startGateway() {
  const app = createServer(({ url }, response) => {
    const [, size] = url.split("/mebibytes/");
    if (size) return Readable.from(Array(Number(size)).fill(MEBIBYTE)).pipe(response);
    response.setHeader("content-type", url.endsWith("/page") ? "text/html" : "text/plain").end(HTML_PAGE);
  });
  await new Promise((resolve) => app.listen(0, "127.0.0.1", resolve));

  const { port } = app.address();
  const routes = Object.fromEntries(["keep", "strip", "rewrite"].map((p) => [p, { service: "app", port, prefix: p }]));
  const required = { kubernetesVersion: "1.37.4", image: "i", flavor: "f", api: { allowedCidrs: ["127.0.0.1/32"] } };
  const spec = parseSpec({ ...required, addons: { gateway: { routes } } }, "bench");
  const replaceHostWithLoopback = (text) => text.replaceAll("app.default.svc.cluster.local", "127.0.0.1");

  const pair = await issueCertificate(await createCa("bench", 3600), { hosts: ["127.0.0.1"] }, 3600);
  const config = JSON.parse(
    replaceHostWithLoopback(renderRoutingConfig(spec, { pair, clusterCa: "", passwordHash: hashWithSha1(PASSWORD) })),
  );
  config.http.routers.bare = { rule: "PathPrefix(`/bare/`)", service: "keep", tls: {} };
  config.http.routers.chosen = { rule: "PathPrefix(`/chosen/`)", service: "keep", tls: {}, middlewares: ["chosen"] };
  config.http.middlewares.chosen = { basicAuth: { users: [`addons:${hashWithBcrypt(PASSWORD, "salt")}`] } };

  const directory = mkdtempSync(`${tmpdir()}/gateway-bench-`);
  const { code, workload } = buildController(spec, { name: "prefix-rewriter", addon: "gateway", healthPort: 0 });
  writeFileSync(`${directory}/main.cjs`, gunzipSync(Buffer.from(code.binaryData["main.js.gz"], "base64")));
  writeFileSync(`${directory}/routing.yaml`, JSON.stringify(config));
  const nodeFlags = workload.pod.containers[0].command.filter((argument) => argument.startsWith("--max"));
  const env = {
    BACKENDS: replaceHostWithLoopback(JSON.stringify(listRewrittenBackends(spec))),
    HEALTH_ADDRESS: "127.0.0.1:0",
  };
  const children = [
    spawn(process.execPath, [...nodeFlags, `${directory}/main.cjs`], { env, stdio: "ignore" }),
    spawn(
      `${TOOLS_DIRECTORY}/traefik`,
      buildGatewayArguments(`${directory}/routing.yaml`).map((flag) => flag.replace("=:", "=127.0.0.1:")),
      { stdio: "ignore" },
    ),
  ];

  const getPeakMebibytes = ({ pid }) => /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;
  return {
    peakMebibytes: () => getPeakMebibytes(children[0]) + getPeakMebibytes(children[1]),
    stop() {
      for (const child of children) child.kill("SIGKILL");
      app.close();
      rmSync(directory, { recursive: true });
    },
  };
}

async function measureRequestRate(path) {
  const authorizationHeader = `Authorization: Basic ${btoa(`addons:${PASSWORD}`)}`;
  const flags = ["-t1", "-c32", "-d3s", "-H", authorizationHeader, `https://127.0.0.1:${GATEWAY_PORT}${path}`];
  const { stdout } = await promisify(execFile)(`${TOOLS_DIRECTORY}/wrk`, flags);
  if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(stdout);
  return Number(/Requests\/sec:\s*(\S+)/.exec(stdout)[1]);
}

async function downloadMebibytes(mebibytes) {
  const url = `https://127.0.0.1:${GATEWAY_PORT}/addons/rewrite/mebibytes/${mebibytes}`;
  const flags = ["--insecure", "--fail", "--user", `addons:${PASSWORD}`, "--output", "/dev/null", url];
  await pRetry(() => promisify(execFile)("curl", flags), { retries: 4 });
}

export default async function (results) {
  const { stop, peakMebibytes } = await startGateway();
  try {
    for (const size of [100, 1024]) {
      await downloadMebibytes(size);
      results.add(`peak memory after ${size} MiB, MiB`, peakMebibytes());
    }
    await measureRequestRate(CASES["rewrite, HTML"]);
    for (const _ of results.rounds) {
      let baselineRate;
      for (const [name, path] of Object.entries(CASES)) {
        const requests = results.add(`${name}, requests a second`, await measureRequestRate(path));
        if (baselineRate) results.add(`${name} / bare Traefik`, requests / baselineRate);
        baselineRate ??= requests;
      }
    }
  } finally {
    stop();
  }
}
