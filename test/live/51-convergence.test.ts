import { X509Certificate } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectConsistent, getClusterUid } from "./support/cloud.ts";
import { apply, get, kubectl, onServer, openstack, runAsAdmin } from "./support/commands.ts";
import { removeShop, runUnderLoad } from "./support/load.ts";
import { buildDisruptionBudget, buildPod, startPods } from "./support/objects.ts";
import { watchOutages } from "./support/outages.ts";
import { listControlPlanes, listMinions, listServerIds, pulumi, recover, startPulumi, up } from "./support/stack.ts";

let stack;

beforeAll(async () => {
  stack = await up();
});
afterAll(removeShop);

/** As after a second Ctrl-C, no handler runs its cleanup. */
async function abortUp(settings, shouldAbort) {
  const running = startPulumi("up", settings, [], { detached: true });
  await expect.poll(() => shouldAbort(running), { timeout: 180_000, interval: 200 }).toBe(true);
  const exited = new Promise((resolve) => running.child.on("exit", resolve));
  process.kill(-running.child.pid, "SIGKILL");
  await exited;
  await sleep(1000);
  await recover();
}

test("a node that an aborted drain left cordoned is uncordoned when the setting is reverted", async () => {
  const [{ name }] = listMinions(stack);
  await startPods(buildPod("precious", { nodeName: name }));
  await apply(buildDisruptionBudget("precious", 1));
  await abortUp({ replaceNodes: [name] }, ({ output }) => output.includes("budget keeps pod default/precious"));
  expect((await get("node", name)).spec.unschedulable).toBe(true);
  expect(listServerIds(await up())).toEqual(listServerIds(stack));
  await expectConsistent(stack);
  await kubectl("delete", "pdb/precious", "pod/precious");
});

test("a control plane that was told to stop its API server is replaced when the setting is reverted", async () => {
  const [{ name }] = listControlPlanes(stack);
  const isDecommissioning = async () => "openstack-k8s.io/leaving" in (await get("node", name)).metadata.labels;
  await abortUp({ replaceNodes: [name] }, isDecommissioning);
  stack = await up();
  expect(stack.nodes.map((node) => node.name)).not.toContain(name);
  await expectConsistent(stack);
});

test("servers in ERROR whose Nodes are Ready roll one at a time", async () => {
  const failed = listMinions(stack);
  for (const { serverId } of failed) await runAsAdmin("server", "set", "--state", "error", serverId);
  const stopWatch = watchOutages(stack);
  stack = await runUnderLoad(stack, () => up());
  expect(await stopWatch()).toBe(1);
  expect(stack.log).toContain("2 nodes to roll, each drained first (its server is in ERROR)");
  await expectConsistent(stack);
});

test("a Node that was deleted and has registered again gets its labels back, and pods in its new CIDR", async () => {
  const [{ name, serverId }] = listMinions(stack);
  await kubectl("delete", "node", name);
  await openstack("server", "reboot", "--hard", "--wait", name);
  await expect.poll(() => kubectl("wait", "--for=condition=Ready", `node/${name}`), { timeout: 120_000 }).toBeTruthy();
  expect(listServerIds(await up())).toEqual(listServerIds(stack));
  const { metadata, spec } = await get("node", name);
  expect(metadata.labels["openstack-k8s.io/server"]).toBe(serverId);
  await startPods(buildPod("probe", { nodeName: name }));
  expect((await get("pod", "probe")).status.podIP.replace(/\d+$/, "0/24")).toBe(spec.podCIDR);
  await kubectl("delete", "pod/probe");
});

test("a cluster without the API server's binding to the kubelets, as before 1.34.8, gets it before a roll", async () => {
  await kubectl("delete", "clusterrolebinding", "kubeadm:apiserver-kubelet-client", "--ignore-not-found");
  const readLogs = () =>
    kubectl("logs", "-n", "kube-system", "--tail=1", "deployment/coredns").catch(({ message }) => message);
  await expect.poll(readLogs, { timeout: 120_000 }).toContain("Forbidden");

  stack = await up({ replaceNodes: [listControlPlanes(stack)[0].name] });
  expect(await readLogs()).not.toContain("Forbidden");
  await expectConsistent(stack);
});

test("a deleted floating IP of the API is replaced, with the certificates and the kubeconfig", async () => {
  const [before, uid] = [stack, await getClusterUid()];
  await openstack("floating", "ip", "delete", stack.apiAddress);
  expect(await pulumi("preview", {})).toContain("The api address: it has no floating IP.");
  stack = await up();
  expect(await getClusterUid()).toBe(uid);
  expect(listMinions(stack)).toEqual(listMinions(before));
  for (const { name } of listControlPlanes(stack)) {
    const certificate = new X509Certificate(await onServer(name, "cat /etc/kubernetes/pki/apiserver.crt"));
    expect(certificate.checkIP(stack.apiAddress)).toBe(stack.apiAddress);
  }
  await expectConsistent(stack);
  await pulumi("up", {}, "--refresh");
  await pulumi("up", {}, "--expect-no-changes");
});
