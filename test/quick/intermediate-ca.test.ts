import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { expect, onTestFinished, test } from "vitest";
import { sendForJson } from "../../components/clients/http/request.ts";
import { getServerVersion } from "../../controllers/backup/version.ts";
import { HttpAgentPool } from "../../controllers/kubepush/route.ts";
import { createProxyServer } from "../../controllers/prefix-rewriter/proxy.ts";
import { createTempDirectory } from "./support/machine.ts";

const BODY = { gitVersion: "v1.34.3+custom" };

async function listenOnLoopback(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

/** An HTTPS server whose certificate is signed by `ca`, an intermediate CA. `otherCa` has the same root. */
async function startServer() {
  const cwd = createTempDirectory();
  function createCertificate(name, issuer, ...flags) {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    const signer = issuer ? ["-CA", `${issuer}.crt`, "-CAkey", `${issuer}.key`] : [];
    const subject = ["-subj", `/CN=${name}`, "-out", `${name}.crt`];
    execFileSync("openssl", ["req", "-x509", ...key, ...signer, ...subject, ...flags], { cwd, stdio: "pipe" });
    return { cert: readFileSync(`${cwd}/${name}.crt`, "utf8"), key: readFileSync(`${cwd}/${name}.key`, "utf8") };
  }
  createCertificate("root");
  const [ca, otherCa] = ["intermediate", "other"].map((name) => createCertificate(name, "root").cert);
  const pair = createCertificate("server", "intermediate", "-addext", "subjectAltName=IP:127.0.0.1,DNS:app");
  const port = await listenOnLoopback(
    createServer(pair, (_, response) =>
      response.setHeader("Content-Type", "application/json").end(JSON.stringify(BODY)),
    ),
  );
  return { ca, otherCa, port, url: `https://127.0.0.1:${port}` };
}

test("a backup reads the API's version with only the intermediate CA, and rejects another CA", async () => {
  const { url, ca, otherCa } = await startServer();
  expect(await getServerVersion(url, ca)).toBe("1.34.3");
  await expect(getServerVersion(url, otherCa)).rejects.toThrow(/certificate/);
});

test("kubepush trusts a registry's intermediate CA", async () => {
  const { url, ca } = await startServer();
  const agents = new HttpAgentPool({ ca, variables: {} });
  onTestFinished(() => agents.close());
  expect(await sendForJson(url, { agent: agents.getAgent(new URL(url)) })).toEqual(BODY);
});

test("the prefix rewriter trusts a Service's intermediate CA", async () => {
  const { port, ca } = await startServer();
  const proxyPort = await listenOnLoopback(
    createProxyServer({ prefix: "/app", host: "127.0.0.1", port, tls: { ca, servername: "app" } }),
  );
  expect(await sendForJson(`http://127.0.0.1:${proxyPort}/`, {})).toEqual(BODY);
});
