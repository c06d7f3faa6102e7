// Lab extras: kubernetes-1.36 s3
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectConsistent, expectEmptyProject, getClusterUid } from "./support/cloud.ts";
import { get, kubectl, openstack, runCommand } from "./support/commands.ts";
import { deployShop, probeShop, runUnderLoad } from "./support/load.ts";
import { watchOutages } from "./support/outages.ts";
import { BACKUP_SETTINGS, fetchS3, listStoredBackups, startS3 } from "./support/s3.ts";
import { destroy, listControlPlanes, listMinions, listServerIds, tryPulumi, up } from "./support/stack.ts";
import { CURRENT_VERSION, PREVIOUS_VERSION } from "./support/versions.ts";

const backup = { ...BACKUP_SETTINGS, keep: 2 };
const OLD_SETTINGS = { kubernetesVersion: PREVIOUS_VERSION, backup };
let stack;
let stopS3;

beforeAll(async () => {
  [stopS3] = await Promise.all([startS3(), destroy()]);
  stack = await up(OLD_SETTINGS);
});
afterAll(() => stopS3?.());

const getPreviewOutput = async (settings) => (await tryPulumi("preview", settings)).output;

test("up verifies new backup settings with an encrypted backup", async () => {
  const [name, ...others] = await listStoredBackups();
  expect(others).toEqual([]);
  const content = Buffer.from(await (await fetchS3(`/${name}`)).arrayBuffer()).toString("latin1");
  expect(content).toMatch(/^\{"format":1,/);
  expect(content).not.toMatch(/PRIVATE KEY|kube-system/);
  const state = await runCommand("pulumi", ["stack", "export", "--stack", "dev"]);
  expect(state).not.toMatch(/s3#secret|a passphrase/);
});

test("a skipped minor is rejected at preview", async () => {
  expect(await getPreviewOutput({ ...OLD_SETTINGS, kubernetesVersion: "1.38.0" })).toMatch(
    /Nodes still run 1.36.8. Upgrade to 1.37 first/,
  );
});

test("1.36 upgrades to 1.37: a backup, then the control plane, then the minions, one node at a time", async () => {
  const [before, uid] = [stack, await getClusterUid()];
  const stopWatch = watchOutages(stack);
  stack = await runUnderLoad(stack, () => up({ backup }));
  expect(await stopWatch()).toBe(1);
  expect(listServerIds(stack).filter((id) => listServerIds(before).includes(id))).toEqual([]);
  expect(await getClusterUid()).toBe(uid);
  await expectConsistent(stack);

  const { items } = await get("nodes");
  expect(new Set(items.map(({ status }) => status.nodeInfo.kubeletVersion))).toEqual(new Set([`v${CURRENT_VERSION}`]));
  const getJoinTime = (node) =>
    Date.parse(items.find(({ metadata }) => metadata.name === node.name).metadata.creationTimestamp);
  expect(Math.max(...listControlPlanes(stack).map(getJoinTime))).toBeLessThan(
    Math.min(...listMinions(stack).map(getJoinTime)),
  );
  expect(stack.log).toMatch(/Backup cluster updated.*Membership cluster-control-plane-0 deleting/s);
  expect(await listStoredBackups()).toHaveLength(2);
  expect(await kubectl("get", "pods", "-A", "-o", "jsonpath={..image}")).not.toContain(`v${PREVIOUS_VERSION}`);
  expect((await get("-n", "kube-system", "configmap", "kubeadm-config")).data.ClusterConfiguration).toContain(
    `kubernetesVersion: v${CURRENT_VERSION}`,
  );
  expect(await getPreviewOutput(OLD_SETTINGS)).toContain("Kubernetes has no downgrade");
});

test("a failing backup shows in up and in the cluster", async () => {
  const wrong = { backup: { ...backup, secretAccessKey: "wrong" } };
  const { code, output } = await tryPulumi("up", wrong);
  expect(code).not.toBe(0);
  expect(output).toMatch(/The backup failed: PUT .* 403/);
  expect(await kubectl("get", "jobs", "-n", "kube-system")).toContain("Failed");
  expect(await getPreviewOutput(wrong)).toMatch(/warning: The last backup: it started at .* failed: PUT .* 403/);
});

test("backups follow the schedule, and only the newest are kept", async () => {
  await up({ backup: { ...backup, schedule: "* * * * *" } });
  await kubectl("create", "secret", "generic", "kept", "--from-literal=word=swordfish");
  await deployShop(stack);
  const since = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  await expect
    .poll(async () => (await listStoredBackups()).at(-1).split("-").at(-1) > since, { timeout: 120_000 })
    .toBe(true);
  await expect.poll(listStoredBackups).toHaveLength(2);
  await up({ backup: { ...backup, keep: 10 } });
});

test("with quorum lost, up fails and suggests a restore, which recovers the objects", async () => {
  const [before, uid, restore] = [stack, await getClusterUid(), (await listStoredBackups()).at(-1)];
  const settings = { backup: { ...backup, keep: 10 } };
  const listShopContainerIds = () => kubectl("get", "pods", "-l", "app=shop", "-o", "jsonpath={..containerID}");
  const containers = await listShopContainerIds();
  await kubectl("create", "configmap", "too-late");
  const [first, ...rest] = listControlPlanes(stack).map(({ serverId }) => serverId);

  await openstack("server", "delete", "--wait", ...rest);
  const { code, output } = await tryPulumi("up", settings);
  expect(code).not.toBe(0);
  expect(output).toMatch(/2 of the control planes are lost.*restore a backup/);
  const previewOutput = await getPreviewOutput({ ...settings, restore: "latest" });
  expect(previewOutput).toContain(`Its newest for dev are: ${restore}`);
  expect(previewOutput).toContain(`openstack server delete ${first}`);

  await openstack("server", "delete", "--wait", first);
  stack = await up({ ...settings, restore });
  expect(await getClusterUid()).toBe(uid);
  expect(atob((await get("secret", "kept")).data.word)).toBe("swordfish");
  expect(await kubectl("get", "configmaps", "-o", "name")).not.toContain("too-late");
  expect(listMinions(stack)).toEqual(listMinions(before));
  expect(await listShopContainerIds()).toBe(containers);
  await expect.poll(() => probeShop(stack)).toBe(true);
  await expectConsistent(stack);
  await kubectl("rollout", "restart", "deployment/shop");
  await kubectl("rollout", "status", "deployment/shop", "--timeout=180s");
  expect(listServerIds(await up({ ...settings, restore }, "--expect-no-changes"))).toEqual(listServerIds(stack));
});

test("destroy finishes on an unreachable cluster, and a new stack restores the backup", async () => {
  const [uid, restore] = [await getClusterUid(), (await listStoredBackups()).at(-1)];
  await openstack("server", "delete", "--wait", ...listServerIds(stack).slice(0, 4));
  await destroy();
  await expectEmptyProject();

  stack = await up({ backup, restore, controlPlane: { count: 1 }, minionPools: { default: { count: 1 } } });
  expect(await getClusterUid()).toBe(uid);
  expect(atob((await get("secret", "kept")).data.word)).toBe("swordfish");
  await expectConsistent(stack);
  await destroy();
});
