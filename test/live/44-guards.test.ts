/** Deletions that no setting asks for: the engine's flags, and other credentials. */
import { expect, test } from "vitest";
import { expectConsistent, expectEmptyProject } from "./support/cloud.ts";
import {
  awaitSuccess,
  get,
  kubectl,
  listResources,
  onServer,
  openstack,
  runCommand,
  runOpenstackJson,
} from "./support/commands.ts";
import { deployStore, readStore, removeStore } from "./support/local-data.ts";
import {
  destroy,
  listMinions,
  listServerIds,
  mergeSettings,
  pulumi,
  startPulumi,
  tryCli,
  tryPulumi,
  up,
} from "./support/stack.ts";

const withVolume = (volume) => ({
  controlPlane: { count: 1 },
  minionPools: {
    default: { count: 2, nodes: { 0: { localVolumes: { data: { path: "/mnt/data", sizeGiB: 1, ...volume } } } } },
  },
});
const SETTINGS = withVolume({});
let stack;
let data;

test("a first up tolerates an API that has responded and then stalls for 45 s", async () => {
  await destroy();
  const running = startPulumi("up", SETTINGS);
  await expect.poll(() => running.output, { timeout: 600_000, interval: 100 }).toMatch(/Readiness cluster creating/);
  const [, name] = /(dev-node-\w+): found/.exec(running.output);
  const buildKillCommand = (signalName) => `pkill -${signalName} --ns 1 --nslist net -x kube-apiserver`;
  await onServer(name, `${buildKillCommand("STOP")}; sleep 45; ${buildKillCommand("CONT")} || true`);
  expect(await awaitSuccess(running)).toContain("accepted the connection, but does not answer in time");
});

test("a deleted PersistentVolume is restored, and binds a claim", async () => {
  stack = await up(SETTINGS);
  await kubectl("delete", "pv", "--all");
  await up(SETTINGS);
  data = await deployStore();
});

async function findUrn(type, name) {
  const { resources } = JSON.parse(await runCommand("pulumi", ["stack", "export", "--stack", "dev"])).deployment;
  return resources.find(({ urn }) => urn.endsWith(`:${type}::${name}`)).urn;
}

async function expectRejected(running, message) {
  const { code, output } = await running;
  expect(output).toMatch(message);
  expect(code).not.toBe(0);
}

async function expectUnchanged(settings = SETTINGS) {
  expect(await readStore()).toBe(data);
  await expectConsistent(stack);
  expect(listServerIds(await up(settings))).toEqual(listServerIds(stack));
}

test("another project's credentials are rejected by every command, which names both projects", async () => {
  const env = { ...process.env, OS_CLOUD: "other" };
  const projectId = (await runOpenstackJson("token", "issue")).project_id;
  const otherProjectId = await runCommand("openstack", ["token", "issue", "-f", "value", "-c", "project_id"], { env });
  const message = new RegExp(`The cluster is in project ${projectId}.*credentials are for project ${otherProjectId}`);
  const target = ["--target", await findUrn("Instance", "cluster-default-1"), "--target-dependents"];
  for (const [command, ...flags] of [
    ["preview"],
    ["up"],
    ["refresh", "--skip-preview=false"],
    ["destroy", ...target],
  ]) {
    await expectRejected(startPulumi(command, SETTINGS, flags, { env }).done, message);
  }
  await expectUnchanged();
  await expectRejected(startPulumi("destroy", SETTINGS, [], { env }).done, message);
  await expectUnchanged();
});

test("--replace is rejected for the cluster's identity, and for a port that is in use", async () => {
  for (const command of ["preview", "up"]) {
    const flags = ["--replace", await findUrn("Pki", "cluster")];
    await expectRejected(tryPulumi(command, SETTINGS, ...flags), /would replace the cluster's identity/);
  }
  for (const [type, name] of [
    ["Port", "cluster-default-0"],
    ["Subnet", "cluster"],
  ]) {
    await expectRejected(tryPulumi("preview", SETTINGS, "--replace", await findUrn(type, name)), /which is in use/);
  }
  await expectUnchanged();
});

test("--target is rejected while nodes are to roll", async () => {
  const settings = mergeSettings(SETTINGS, {
    ntpServers: ["time.lab.example"],
    discardLocalData: [listMinions(stack)[0].name],
  });
  for (const name of ["cluster-default-1", "cluster-control-plane-0"]) {
    const flags = ["--target", await findUrn("Instance", name), "--target-dependents"];
    await expectRejected(tryPulumi("up", settings, ...flags), /which a run with --target or --exclude cannot do/);
  }
  await expectUnchanged();
});

test("neither --replace nor destroy --target deletes a bound volume or etcd's only member", async () => {
  const cases = [
    ["cluster-default-0", /was not deleted: it holds the data of default\/store/],
    ["cluster-control-plane-0", /has etcd's only member/],
  ];
  for (const [name, message] of cases) {
    const urn = await findUrn("Instance", name);
    await expectRejected(tryPulumi("up", SETTINGS, "--replace", urn), message);
    await expectRejected(tryPulumi("destroy", SETTINGS, "--target", urn, "--target-dependents"), message);
    await expectUnchanged();
  }
});

test("--replace proceeds once discardLocalData names the node, which gets a new volume", async () => {
  const [node] = listMinions(stack);
  stack = await up(
    { ...SETTINGS, discardLocalData: [node.name] },
    "--replace",
    await findUrn("Instance", "cluster-default-0"),
  );
  const { serverId } = listMinions(stack)[0];
  expect(serverId).not.toBe(node.serverId);
  expect((await get("pv", "-l", `openstack-k8s.io/server=${serverId}`)).items).toHaveLength(1);
  await removeStore();
});

test("replaceNodes keeps a bound Cinder volume, which no flag deletes, and works with one control plane", async () => {
  const settings = withVolume({ cinder: true });
  const before = await up(settings);
  data = await deployStore();
  const urn = await findUrn("Volume", "cluster-default-0-/mnt/data");
  await expectRejected(tryPulumi("preview", settings, "--replace", urn), /would replace the bound volume/);

  const replaceNodes = before.nodes.slice(0, 2).map(({ name }) => name);
  stack = await up({ ...settings, replaceNodes });
  expect(listServerIds(stack).filter((id) => listServerIds(before).includes(id))).toEqual([listServerIds(before)[2]]);
  await expect.poll(readStore).toBe(data);
  await expectConsistent(stack);
  await pulumi("up", { ...settings, replaceNodes }, "--expect-no-changes");

  await expectRejected(
    tryPulumi("destroy", settings, "--target", urn, "--target-dependents"),
    /holds the data of default\/store/,
  );
  expect(await listResources("volume")).toHaveLength(1);
  stack = await up(settings);
  await expect.poll(readStore).toBe(data);
});

test("an up with nothing to change fails while the API is down, and names the stopped server", async () => {
  const [{ name, serverId }] = stack.nodes;
  await openstack("server", "stop", serverId);
  await expect.poll(async () => (await runOpenstackJson("server", "show", serverId)).status).toBe("SHUTOFF");
  const message = new RegExp(`Node ${name}: its server is SHUTOFF.*has not reached the API`, "s");
  await expectRejected(tryPulumi("up", withVolume({ cinder: true })), message);
  await expectRejected(tryCli("status"), new RegExp(`^${name} .* SHUTOFF .*API: it is unreachable`, "ms"));
});

test("a full destroy names the volumes that it deletes", async () => {
  expect(await destroy()).toMatch(/These local volumes are deleted, with their data:\s+\/mnt\/data of default-0/);
  await expectEmptyProject();
});
