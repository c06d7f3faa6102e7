/** The subcommands that read a stack, after a failed first `up` of a library's program: the API does not answer. */
import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { create as createPki } from "../../components/provider/handlers/pki.ts";
import { createFakePulumi, runCli, wrapSecret } from "./support/cli.ts";
import { startHttpServer } from "./support/machine.ts";
import { buildLiveState } from "./support/observed-state.ts";
import { buildPoolSettings } from "./support/settings.ts";

const { secrets } = (await createPki({})).outs;
const { servers } = buildLiveState({
  ...buildPoolSettings({ count: 197 }),
  api: { allowedCidrs: ["127.0.0.0/8"], port: 1443 },
}).cloud;
const buildUrn = (type, name) => `urn:pulumi:prod::shop::${type}::${name}`;
const CONSOLE_LINES = ["start join", "log join \u001b[2Jconnection refused", "failed join"].map(
  (line) => `openstack-k8s: ${line}`,
);

function buildState(name, providerInputs = {}) {
  const provider = { urn: buildUrn("pulumi:providers:openstack", name), type: "pulumi:providers:openstack", id: "p" };
  const cluster = { urn: buildUrn("openstack-k8s:index:Cluster", name), type: "openstack-k8s:index:Cluster" };
  const buildChild = (type, suffix, id, values) => ({
    ...{ urn: buildUrn(type, name + suffix), type, id, parent: cluster.urn },
    ...{ provider: `${provider.urn}::p`, inputs: values, outputs: values },
  });
  return [
    { ...provider, inputs: providerInputs },
    cluster,
    buildChild("pulumi-nodejs:dynamic/openstack-k8s:Guard", "", "guard", { projectId: "project" }),
    buildChild("pulumi-nodejs:dynamic/openstack-k8s:Pki", "", "c1", { secrets: wrapSecret(secrets) }),
    buildChild("openstack:networking/floatingIp:FloatingIp", "-api", "ip", { address: "127.0.0.1" }),
    ...servers.map((server) => buildChild("openstack:compute/instance:Instance", server.name, server.id, server)),
  ];
}

async function createStack(listedServers = servers, projectId = "project") {
  const { url } = await startHttpServer(({ path }, response) => {
    const types = ["compute", "network", "image"];
    const catalog = types.map((type) => ({ type, endpoints: [{ interface: "public", url: `${url}/${type}` }] }));
    response.setHeader("X-Subject-Token", "token");
    if (path.endsWith("/auth/tokens")) return { token: { project: { id: projectId }, catalog } };
    if (path.endsWith("/action")) return { output: CONSOLE_LINES.join("\r\n") };
    return { servers: listedServers.map((server) => ({ ...server, created: new Date(), image: "", flavor: {} })) };
  });
  return createFakePulumi(buildState("cluster", { authUrl: url, userName: "me", password: wrapSecret("secret") }));
}

test("status lists 200 nodes from the cloud and the state, names each fault, and exits 1", async () => {
  const [deleted, stopped, ...others] = servers;
  const { status, stdout } = await runCli(
    ["status"],
    await createStack([{ ...stopped, status: "SHUTOFF" }, ...others]),
  );
  expect(stdout.match(/^dev-node-.* unknown$/gm)).toHaveLength(200);
  expect(stdout).toMatch(/web-9 .*\n.* web-10 /);
  expect(stdout.match(/^(error|warning): [^.(]+/gm)).toEqual([
    "error: The cluster: no `pulumi up` has finished",
    `warning: Node ${stopped.name}: its server is SHUTOFF`,
    `warning: Node ${deleted.name}: its server does not exist`,
    "error: The cluster's API: it is unreachable ",
  ]);
  expect(status).toBe(1);
});

test("status rejects another project's credentials, and does not report the servers as deleted", async () => {
  const { stdout, stderr } = await runCli(["status"], await createStack([], "other"));
  expect([stdout, stderr]).toEqual(["", expect.stringContaining("but the credentials are for project other")]);
});

test("logs falls back to the console, and prints no escape sequence", async () => {
  const { stdout, stderr } = await runCli(["logs", "web-3"], await createStack());
  expect(stderr).toContain("Reading its console instead");
  expect(stdout).toContain("==> join: failed\n    connection refused\n");
});

test.for([
  [[], 86_400],
  [["--ttl", "90m"], 5400],
])("kubeconfig %j issues an administrator's certificate", async ([args, seconds]) => {
  const startedAt = Math.floor(Date.now() / 1000);
  const config = JSON.parse(
    (await runCli(["kubeconfig", "--json", ...args], createFakePulumi(buildState("a")))).stdout,
  );
  const certificate = new X509Certificate(atob(config.users[0].user["client-certificate-data"]));
  expect(config.clusters[0].cluster.server).toBe("https://127.0.0.1:1443");
  expect(certificate.subject).toBe("O=kubeadm:cluster-admins\nO=openstack-k8s:admins:c1:0\nCN=kubernetes-admin");
  expect(certificate.checkIssued(new X509Certificate(secrets.ca.cert))).toBe(true);
  expect(certificate.validToDate.getTime() / 1000 - seconds).toSatisfy(
    (issuedAt) => startedAt <= issuedAt && issuedAt <= Date.now() / 1000,
  );
});

test.for([
  [["--ttl", "8"], '--ttl is "8". Use a whole number'],
  [["--ttl", "366d"], '--ttl is "366d"'],
  [[], "--cluster is not set. Use one of blue, green."],
  [["--cluster", "red"], '--cluster is "red". Use one of blue, green.'],
])("kubeconfig %j is rejected in a stack with two clusters", async ([args, message]) => {
  const env = createFakePulumi([...buildState("blue"), ...buildState("green")]);
  expect(await runCli(["kubeconfig", ...args], env)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(message),
  });
});
