// Lab extras: kubernetes-1.36
import { X509Certificate } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, expect, test } from "vitest";
import { expectConsistent, expectEmptyProject, getClusterUid } from "./support/cloud.ts";
import { apply, get, kubectl, onServer, tryKubectl } from "./support/commands.ts";
import { parseCredentials, runUnderLoad } from "./support/load.ts";
import { buildPod } from "./support/objects.ts";
import { destroy, listControlPlanes, listServerIds, mergeSettings, up } from "./support/stack.ts";
import { CURRENT_VERSION, PREVIOUS_VERSION } from "./support/versions.ts";

const OLD_SETTINGS = {
  kubernetesVersion: PREVIOUS_VERSION,
  controlPlane: { count: 1 },
  certificates: { nodeSeconds: 150 },
};
const NEW_SETTINGS = mergeSettings(OLD_SETTINGS, {
  kubernetesVersion: CURRENT_VERSION,
  controlPlane: { controllerManager: { packaging: "native", arguments: { "node-monitor-period": "3s" } } },
});
let stack;

beforeAll(async () => {
  await destroy();
  stack = await up(OLD_SETTINGS);
});

/** Waits until the current certificates expire, then uses the scheduler, the controller manager and a kubelet. */
async function expectRenewal(name) {
  const readExpiry = async (node, file) =>
    Date.parse((await onServer(node.name, `openssl x509 -noout -enddate -in ${file}`)).split("=")[1]);
  const kubelet = ["client", "server"].map((kind) => `/var/lib/kubelet/pki/kubelet-${kind}-current.pem`);
  const kubeadm = ["apiserver", "apiserver-etcd-client", "apiserver-kubelet-client", "etcd/server"].map(
    (file) => `/etc/kubernetes/pki/${file}.crt`,
  );
  const readExpiries = () =>
    Promise.all(
      stack.nodes.flatMap((node) =>
        [...kubelet, ...(node.pool === "control-plane" ? kubeadm : [])].map((file) => readExpiry(node, file)),
      ),
    );
  const latestExpiry = Math.max(...(await readExpiries()));
  expect(latestExpiry - Date.now()).toBeLessThan(200_000);
  await sleep(latestExpiry + 2000 - Date.now());
  expect(Math.min(...(await readExpiries()))).toBeGreaterThan(Date.now());

  const { spec, metadata } = buildPod(name);
  const template = { metadata: { labels: metadata.labels }, spec };
  await apply({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { selector: { matchLabels: metadata.labels }, template },
  });
  await kubectl("rollout", "status", `deployment/${name}`, "--timeout=180s");
  // The API server drops its connections to kubelets once, when it notices its new certificate.
  await expect.poll(() => kubectl("logs", `deployment/${name}`), { timeout: 5000 }).toBe("serving");
  await kubectl("delete", `deployment/${name}`);
}

test("node certificates renew automatically with a containerized controller manager, and no restart", async () => {
  await expectRenewal("container");
  const { items } = await get("pods", "-n", "kube-system", "-l", "openstack-k8s.io/renewed-at");
  expect(items.length).toBeGreaterThan(0);
  expect(
    items.flatMap(({ status }) => status.containerStatuses ?? []).filter((container) => container.restartCount),
  ).toEqual([]);
});

test("a single control plane upgrades, and keeps every acknowledged write", async () => {
  const [before, uid] = [stack, await getClusterUid()];
  stack = await runUnderLoad(stack, () => up(NEW_SETTINGS), { apiSeconds: 30 });
  expect(stack.log).toContain("roll, the new server joining first");
  expect(listServerIds(stack).filter((id) => listServerIds(before).includes(id))).toEqual([]);
  expect(await getClusterUid()).toBe(uid);
  expect(JSON.parse(await kubectl("get", "--raw", "/version")).gitVersion).toBe(`v${CURRENT_VERSION}`);
  await expectConsistent(stack);
});

test("and they renew with a native controller manager, which has the user's flags", async () => {
  const [{ name }] = listControlPlanes(stack);
  expect(
    await onServer(name, "cat /proc/$(systemctl show --value -p MainPID kube-controller-manager)/cmdline"),
  ).toContain("--node-monitor-period=3s");
  await expectRenewal("native");
  expect((await get("pods", "-n", "kube-system", "-l", "component=kube-controller-manager")).items).toEqual([]);
});

test("the kubeconfig renews before expiry, and up and destroy work once it has expired", async () => {
  const settings = mergeSettings(NEW_SETTINGS, { certificates: { kubeconfigSeconds: 40 } });
  const getKubeconfigExpiry = () => Date.parse(new X509Certificate(parseCredentials(stack).cert).validTo);
  stack = await up(settings);
  const [servers, firstExpiry] = [listServerIds(stack), getKubeconfigExpiry()];
  await sleep(firstExpiry - 19_000 - Date.now());
  stack = await up(settings);
  expect(getKubeconfigExpiry()).toBeGreaterThan(firstExpiry);

  await sleep(getKubeconfigExpiry() + 2000 - Date.now());
  expect((await tryKubectl("get", "nodes")).output).toMatch(/logged in|Unauthorized|credentials/);
  stack = await up(
    mergeSettings(settings, { certificates: { kubeconfigSeconds: 20 }, addons: { dns: { replicas: 1 } } }),
    "--refresh",
  );
  expect(listServerIds(stack)).toEqual(servers);
  await sleep(getKubeconfigExpiry() + 2000 - Date.now());
  await destroy();
  await expectEmptyProject();
});
