import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectConsistent } from "./support/cloud.ts";
import { get, isReady, kubectl, openstack } from "./support/commands.ts";
import { deployShop, probeShop, removeShop } from "./support/load.ts";
import { listMinions, listServerIds, pulumi, startPulumi, tryPulumi, up } from "./support/stack.ts";

let stack;

beforeAll(async () => {
  stack = await up();
});
afterAll(removeShop);

const getReplicas = async (name) => (await get("-n", "kube-system", "deployment", name)).status.availableReplicas;

test("preview names addon objects that were deleted or scaled to zero, and a plain up restores them", async () => {
  await kubectl("-n", "kube-system", "delete", "deployment/coredns", "serviceaccount/pod-routes");
  await kubectl("delete", "crd", "referencegrants.gateway.networking.k8s.io");
  await kubectl("-n", "kube-system", "scale", "deployment/certificate-approver", "--replicas=0");
  const preview = await pulumi("preview", {});
  expect(preview).toContain("warning: Deployment kube-system/coredns: it does not exist.");
  expect(preview).toContain("warning: Deployment kube-system/certificate-approver: it is scaled to 0 replicas.");

  expect((await up()).log).not.toContain("warning:");
  expect([await getReplicas("coredns"), await getReplicas("certificate-approver")]).toEqual([2, 1]);
  await get("crd", "referencegrants.gateway.networking.k8s.io");
  await pulumi("up", {}, "--expect-no-changes");
});

test("a settings error comes with no warning from Node.js", async () => {
  const { output } = await tryPulumi("preview", { waitTimeoutSeconds: "long" });
  expect(output).toContain('waitTimeoutSeconds is "long"');
  expect(output).not.toContain("PromiseRejectionHandledWarning");
});

test("an up that locks this machine out fails, preview warns of it, and restoring the CIDR works", async () => {
  const closed = { api: { allowedCidrs: ["192.0.2.0/24"] } };
  expect(await pulumi("preview", closed)).toMatch(/warning: api.allowedCidrs: it no longer contains 203\.0\.113\./);
  const { code, output } = await tryPulumi("up", closed);
  expect(output).toContain("now that api.allowedCidrs lacks 203.0.113.0/24");
  expect(code).not.toBe(0);
  expect(listServerIds(await up())).toEqual(listServerIds(stack));
  await expectConsistent(stack);
});

test("a minion whose Node was deleted is replaced, and the ingress answers every request", async () => {
  const [before, [deletedNode]] = [stack, listMinions(stack)];
  await kubectl("delete", "node", deletedNode.name);
  stack = await up();
  expect(stack.log).toContain(`(its Node was deleted): ${deletedNode.name}`);
  expect(before.nodes.filter(({ serverId }) => !listServerIds(stack).includes(serverId))).toEqual([deletedNode]);
  expect(stack.log).not.toContain("409");
  await expectConsistent(stack);
  await deployShop(stack);
  for (let count = 0; count < 16; count++) expect(await probeShop(stack)).toBe(true);
});

test("a minion that is powered off is a warning, blocks no addon change, and rolls first", async () => {
  const [healthy, stopped] = listMinions(stack);
  await openstack("server", "stop", stopped.serverId);
  await expect.poll(async () => isReady(await get("node", stopped.name)), { timeout: 120_000 }).toBe(false);
  const warning = `warning: Node ${stopped.name}: its server is SHUTOFF. Run \`openstack server start ${stopped.name}\``;
  expect(await pulumi("preview", {})).toContain(warning);
  expect(await pulumi("up", {})).toContain(warning);

  const addons = { dns: { replicas: 3 }, kubeProxy: { requests: { cpu: "11m" } } };
  expect(await pulumi("up", { addons })).toContain(warning);
  expect(await getReplicas("coredns")).toBe(3);

  const rejected = await tryPulumi("preview", { addons, replaceNodes: [healthy.name] });
  expect(rejected.output).toContain(`while ${stopped.name} is down`);

  stack = await up({ replaceNodes: [healthy.name, stopped.name] });
  const order = [...stack.log.matchAll(/Membership cluster-default-(\d) deleting/g)].map(([, index]) => Number(index));
  expect([...new Set(order)]).toEqual([stopped.index, healthy.index]);
  expect(stack.log).toMatch(new RegExp(`removing ${healthy.name}: waiting for .*default/shop-\\S+.* to terminate`));
  await expectConsistent(stack);
});

test("one Ctrl-C ends a wait", async () => {
  const running = startPulumi("up", { addons: { dns: { requests: { cpu: "1000" } } } });
  await expect.poll(() => running.output, { timeout: 120_000 }).toContain("Unschedulable");
  running.child.kill("SIGINT");
  expect(await Promise.race([running.done.then(() => "ended"), sleep(30_000, "still waiting")])).toBe("ended");
  expect(running.output).toContain("Cancelled while waiting for the system pods");
  await up();
});
