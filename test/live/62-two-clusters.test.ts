/**
 * One program, one project, and a restricted application credential over TLS. East has OVN's driver, no console log,
 * and the program's network and router. West has the project's own provider network, and a pool and an addon in code.
 */
import { readFileSync, rmSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { expectEmptyProject } from "./support/cloud.ts";
import { isReady, LAB_STATE, openstack, runAsAdmin, runCommand, runOpenstackJson } from "./support/commands.ts";
import { parseCredentials, sendRequest } from "./support/load.ts";
import { WEB_CONTAINER } from "./support/objects.ts";
import { destroy, mergeSettings } from "./support/stack.ts";

const cwd = "test/live/support/two-clusters";
let [env, credential, outputs] = [];
const pulumi = (...args) => runCommand("pulumi", [...args, "--non-interactive"], { cwd, env });

beforeAll(async () => {
  await destroy();
  const flat = ["--provider-network-type", "flat", "--provider-physical-network", "spare"];
  await runAsAdmin("network", "create", "spare", "--project", "demo", ...flat);
  await openstack("subnet", "create", "spare", "--network", "spare", "--subnet-range", "198.18.0.0/24");
  credential = await runOpenstackJson("application", "credential", "create", "two-clusters");
  const login = {
    authUrl: "https://203.0.113.1:15001/v3",
    region: "RegionTls",
    cacertFile: `${LAB_STATE}/ca.crt`,
    applicationCredentialId: credential.id,
    applicationCredentialSecret: credential.secret,
  };
  const { config } = parse(readFileSync("Pulumi.dev.yaml", "utf8"));
  const dev = Object.fromEntries(Object.entries(config).map(([key, value]) => [key.split(":")[1], value]));
  const common = mergeSettings(dev, { controlPlane: { count: 1 }, minionPools: { default: { count: 0 } } });
  const ambient = Object.entries(process.env).filter(([name]) => !name.startsWith("OS_"));
  env = { ...Object.fromEntries(ambient), SETTINGS: JSON.stringify({ common, login, web: WEB_CONTAINER }) };
  await pulumi("stack", "select", "--create", "both");
});

afterAll(async () => {
  rmSync(`${cwd}/Pulumi.both.yaml`, { force: true });
  await Promise.all([
    openstack("application", "credential", "delete", credential.id),
    runAsAdmin("network", "delete", "spare"),
  ]);
});

const listNodes = async (cluster) =>
  JSON.parse((await sendRequest(`${cluster.apiEndpoint}/api/v1/nodes`, parseCredentials(cluster))).body).items;

test("a first preview shows both, although ids are not known yet", async () => {
  const output = await pulumi("preview");
  expect(output).toContain("1 node to add: control-plane-0");
  expect(output).toContain("2 nodes to add: control-plane-0, batch-0");
});

test("both are created, each with its own nodes", async () => {
  await pulumi("up", "--yes", "--skip-preview");
  outputs = JSON.parse(await pulumi("stack", "output", "--json", "--show-secrets"));
  const [east, west] = await Promise.all(outputs.clusters.map(listNodes));
  const listNamePrefixes = (nodes) => nodes.filter(isReady).map(({ metadata }) => metadata.name.split("-")[0]);
  expect([listNamePrefixes(east), listNamePrefixes(west)]).toEqual([["east"], ["west", "west"]]);
  expect(west.find(({ metadata }) => metadata.name === outputs.pool[0].name).metadata.labels.network).toBe(
    outputs.networkId,
  );
  const crossClusterResponse = await sendRequest(`${outputs.clusters[0].apiEndpoint}/api`, {
    ...parseCredentials(outputs.clusters[1]),
    rejectUnauthorized: false,
  });
  expect(crossClusterResponse.status).toBe(401);
});

test("the program's addon serves at a fixed address", async () => {
  const { ingressAddress } = outputs.clusters[1];
  expect(ingressAddress).toMatch(/^198\.18\.0\./);
  await expect.poll(async () => (await sendRequest(`http://${ingressAddress}/`)).body).toMatch(/^hello-/);
});

test("another run changes nothing", () => pulumi("up", "--yes", "--skip-preview", "--refresh", "--expect-no-changes"));

test("destroy deletes the clusters before the network that they depend on", async () => {
  await pulumi("destroy", "--yes", "--skip-preview", "--remove");
  // The port with no name is OVN's metadata port.
  await expectEmptyProject("network spare", "port ");
});
