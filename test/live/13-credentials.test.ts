/** Previews a new stack under each kind of credential. A plan shows that the provider and our client authenticated. */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { rootCertificates } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { LAB_STATE, openstack, runCommand, tryCommand } from "./support/commands.ts";

const { clouds } = parse(readFileSync(process.env.OS_CLIENT_CONFIG_FILE, "utf8"));
const { auth, cacert, region_name: region } = clouds["demo-tls"];
const PROXY = "http://lab:-Lab_pass.w0rd-@203.0.113.1:3128";
const WRONG_CA = rootCertificates[0];
const PLAN_SUMMARY = "1 node to add";

const OPENRC = {
  ...Object.fromEntries(Object.entries(auth).map(([key, value]) => [`OS_${key.toUpperCase()}`, value])),
  OS_REGION_NAME: region,
  OS_CACERT: cacert,
};

const renderProgram = (options) => `
  import * as openstack from "@pulumi/openstack";
  import * as pulumi from "@pulumi/pulumi";
  import { Cluster, stackSettings } from ${JSON.stringify(resolve("components/index.ts"))};
  const provider = (args) => new openstack.Provider("own", args, { version: "5.7.0" });
  new Cluster("cluster", { ...stackSettings(), controlPlane: { count: 1 }, minionPools: {} }, ${options});`;

/** In a project of its own, with none of the lab's `OS_*` variables. */
async function previewNewStack({ env = {}, config = {}, files = {}, options = "{}" }) {
  const cwd = mkdtempSync(`${LAB_STATE}/credentials-`);
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const stack = parse(readFileSync("Pulumi.dev.yaml", "utf8"));
  const projectFiles = {
    "package.json": '{"type": "module"}',
    "Pulumi.yaml": readFileSync("Pulumi.yaml", "utf8"),
    "Pulumi.access.yaml": { ...stack, config: { ...stack.config, ...config } },
    "index.ts": renderProgram(options),
    ...files,
  };
  for (const [name, content] of Object.entries(projectFiles))
    writeFileSync(`${cwd}/${name}`, typeof content === "string" ? content : stringify(content));
  mkdirSync(`${cwd}/node_modules`);
  symlinkSync(resolve("node_modules/@pulumi"), `${cwd}/node_modules/@pulumi`);
  symlinkSync(resolve("."), `${cwd}/node_modules/openstack-k8s`);

  const baseEnv = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("OS_")));
  const spawnOptions = { cwd, env: { ...baseEnv, ...env, PULUMI_BACKEND_URL: `file://${cwd}` } };
  await runCommand("pulumi", ["stack", "init", "access", "--no-select"], spawnOptions);
  return tryCommand("pulumi", ["preview", "--stack", "access", "--non-interactive"], spawnOptions);
}

async function expectPlan(scenario) {
  const { code, output } = await previewNewStack(scenario);
  expect(output).toContain(PLAN_SUMMARY);
  expect(code, output).toBe(0);
}

/** The ports of the CONNECT requests that the proxy received during `action`. */
async function recordTunnelPorts(action) {
  const readProxyLog = () => readFileSync(`${LAB_STATE}/log/proxy.log`, "utf8");
  const before = readProxyLog().length;
  await action();
  const connectRequests = readProxyLog()
    .slice(before)
    .matchAll(/CONNECT 203\.0\.113\.1:(\d+)/g);
  return [...new Set(Array.from(connectRequests, ([, port]) => Number(port)))].sort();
}

test("clouds.yaml with secure.yaml and a profile, bypassing the proxy for a CIDR in NO_PROXY", async () => {
  const { password, auth_url, ...user } = auth;
  const files = {
    "clouds-public.yaml": { "public-clouds": { lab: { cacert, auth: { auth_url } } } },
    "clouds.yaml": { clouds: { mine: { profile: "lab", region_name: region, auth: user } } },
    "secure.yaml": { clouds: { mine: { auth: { password } } } },
  };
  const env = { OS_CLOUD: "mine", HTTPS_PROXY: PROXY, NO_PROXY: "203.0.113.0/24" };
  expect(await recordTunnelPorts(() => expectPlan({ files, env }))).toEqual([]);
});

test("an openrc file's variables, through the proxy", async () => {
  const tunnels = await recordTunnelPorts(() => expectPlan({ env: { ...OPENRC, HTTPS_PROXY: PROXY } }));
  // Keystone for the provider; Nova, Glance and Neutron for discovery.
  expect(tunnels).toEqual(expect.arrayContaining([15001, 18774, 19292, 19696]));
});

test("a restricted application credential in the stack's settings, with one endpoint overridden", async () => {
  const credential = JSON.parse(
    await openstack("application", "credential", "create", "--restricted", "-f", "json", `access-${Date.now()}`),
  );
  onTestFinished(async () => void (await openstack("application", "credential", "delete", credential.id)));
  const config = {
    "openstack:authUrl": clouds.demo.auth.auth_url,
    "openstack:region": clouds.demo.region_name,
    "openstack:applicationCredentialId": credential.id,
    "openstack:applicationCredentialSecret": credential.secret,
    "openstack:cacertFile": cacert,
    "openstack:endpointOverrides": { image: "https://203.0.113.1:19292/v2/" },
  };
  // The overridden endpoint is the only one with TLS, and so the only one that the proxy sees.
  expect(await recordTunnelPorts(() => expectPlan({ config, env: { HTTPS_PROXY: PROXY } }))).toEqual([19292]);
});

test("a token, and a CA that only the system's store has", async () => {
  const { id, project_id } = JSON.parse(await openstack("token", "issue", "-f", "json"));
  const env = { OS_AUTH_URL: auth.auth_url, OS_REGION_NAME: region, OS_TOKEN: id, OS_PROJECT_ID: project_id };
  await expectPlan({ env: { ...env, SSL_CERT_FILE: cacert } });
});

const CREDENTIALS = {
  authUrl: auth.auth_url,
  region,
  userName: auth.username,
  password: auth.password,
  tenantName: auth.project_name,
};

test.for([
  `{ providers: [provider({ ...${JSON.stringify(CREDENTIALS)}, cacertFile: pulumi.secret(${JSON.stringify(cacert)}) })] }`,
  `{ provider: provider({ ...${JSON.stringify(CREDENTIALS)}, insecure: true, endpointType: "internal" }) }`,
])("a provider that is passed in, unaffected by the stack's settings (%#)", async (options) => {
  const config = { "openstack:cloud": "none", "openstack:cacertFile": "none.pem", "openstack:endpointType": "none" };
  await expectPlan({ options, config });
});

test.for([
  ["a wrong CA", { OS_CACERT: WRONG_CA }, /certificate of 203.0.113.1:15001 is not trusted: .*OS_CACERT/],
  ["a wrong password", { OS_PASSWORD: "not-the-password" }, /Keystone rejects the credentials/],
  ["no region among several", { OS_REGION_NAME: "" }, /several regions: Nova is in .*RegionTls.*OS_REGION_NAME/],
])("%s is named, with no stack trace", async ([, changes, message]) => {
  const { code, output } = await previewNewStack({ env: { ...OPENRC, ...changes } });
  expect(output).toMatch(message);
  expect(output).not.toMatch(/\n\s+at .*:\d+:\d+|not-the-password/);
  expect(code).not.toBe(0);
});
