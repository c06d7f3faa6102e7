import { connect } from "node:net";
import { beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import {
  etcdctl,
  expectConsistent,
  expectEmptyProject,
  findNodesWithAddress,
  readConsoleLog,
  readUserData,
} from "./support/cloud.ts";
import { apply, get, isReady, kubectl, onServer, openstack, runCommand } from "./support/commands.ts";
import { parseCredentials, sendRequest, startProbeLoop } from "./support/load.ts";
import { buildPod, buildService, runInPod, startPods } from "./support/objects.ts";
import { destroy, listControlPlanes, listMinions, pulumi, tryPulumi, up } from "./support/stack.ts";
import { expectKubeconfigCleanup } from "./support/temporary.ts";

/** One floating IP, to probe a node's open ports from outside. */
const SETTINGS = { controlPlane: { floatingIps: true } };
let stack;

beforeAll(destroy);

test("preview shows the nodes and addons of an empty project, and creates nothing", async () => {
  const output = await pulumi("preview", SETTINGS);
  expect(output).toContain("5 nodes to add");
  expect(output).toMatch(/Deployment cluster-kube-system-coredns create/);
  await expectEmptyProject();
});

test("errors that need cloud discovery are reported together, before anything is created", async () => {
  const { code, output } = await tryPulumi("up", {
    image: "debian-31",
    externalNetwork: "pubilc",
    minionPools: { default: { count: 30 } },
  });
  expect(code).not.toBe(0);
  expect(output).toMatch(/image is "debian-31". There is none/);
  expect(output).toMatch(/externalNetwork is "pubilc".*Did you mean public\?/);
  expect(output).toMatch(/quota of servers is 10.*needs 33 more/);
  await expectEmptyProject();
});

test("up returns with every Node and system pod Ready, after all servers boot in parallel", async () => {
  stack = await up(SETTINGS);
  const [nodes, pods] = await Promise.all([get("nodes"), get("pods", "--all-namespaces")]);
  expect(nodes.items.map(isReady)).toEqual([true, true, true, true, true]);
  expect(pods.items.filter((item) => !isReady(item)).map(({ metadata }) => metadata.name)).toEqual([]);
  await expectConsistent(stack);
  for (const { name } of stack.nodes) {
    expect(name).toMatch(/^dev-node-[a-z0-9]{8}$/);
    expect(await onServer(name, "hostname")).toBe(name);
    expect(stack.log).toMatch(new RegExp(`${name}: .*(install-packages|await-admission)`));
  }

  const servers = JSON.parse(await openstack("server", "list", "-f", "json", "-c", "Created At"));
  const lastRequest = Math.max(...servers.map((server) => Date.parse(server["Created At"])));
  expect(lastRequest).toBeLessThan(
    Math.min(...nodes.items.map(({ metadata }) => Date.parse(metadata.creationTimestamp))),
  );
  const dns = pods.items.filter(({ metadata }) => metadata.labels?.["k8s-app"] === "kube-dns");
  expect(new Set(dns.map(({ spec }) => spec.nodeName)).size).toBe(2);
});

test("pods have the network's MTU, connect across nodes, resolve names and reach outside", async () => {
  const [first, second] = listMinions(stack);
  await apply(buildService("server"));
  await startPods(buildPod("server", { nodeName: first.name }), buildPod("client", { nodeName: second.name }));
  const mtu = await openstack("network", "show", "dev", "-f", "value", "-c", "mtu");
  expect(await runInPod("client", "cat /sys/class/net/eth0/mtu")).toBe(mtu);
  expect(await runInPod("client", `wget -qO- -T5 ${(await get("pod", "server")).status.podIP}:8080`)).toBe("server");
  await expect.poll(() => runInPod("client", "wget -qO- -T2 server.default.svc.cluster.local")).toBe("server");
  expect(await runInPod("client", "wget -qO- -T5 outside.lab.example:8080")).toContain("dl.k8s.io");
  expect(await kubectl("logs", "server")).toBe("serving");
});

test("pods cannot reach the fake metadata service, and the same rule covers the real address", async () => {
  const { name } = listMinions(stack)[1];
  expect(await onServer(name, "curl -sf -m5 http://203.0.113.2/")).toContain("dl.k8s.io");
  expect(await runInPod("client", "wget -qO- -T2 203.0.113.2 || echo blocked")).toBe("blocked");
  const rules = await onServer(name, "iptables -t mangle -S FORWARD");
  for (const address of ["203.0.113.2", "169.254.169.254"]) expect(rules).toContain(`-d ${address}/32 -j DROP`);
});

test("a NetworkPolicy blocks, and then allows the pods that it names", async () => {
  const buildPolicy = (ingress) => ({
    apiVersion: "networking.k8s.io/v1",
    kind: "NetworkPolicy",
    metadata: { name: "server" },
    spec: { podSelector: { matchLabels: { app: "server" } }, policyTypes: ["Ingress"], ingress },
  });
  const fetchPage = () => runInPod("client", "wget -qO- -T2 server || echo blocked");
  await apply(buildPolicy([]));
  await expect.poll(fetchPage).toBe("blocked");
  await apply(buildPolicy([{ from: [{ podSelector: { matchLabels: { app: "client" } } }] }]));
  await expect.poll(fetchPage).toBe("server");
  await kubectl("delete", "networkpolicy/server", "service/server", "pod/server", "pod/client");
});

test("no key, credential or live token is in user-data, on a console or in the state's clear text", async () => {
  const [{ name }] = listControlPlanes(stack);
  const files = await onServer(name, "cd /etc/kubernetes/pki; cat ca.key etcd/ca.key front-proxy-ca.key sa.key");
  const encryptionKey = parse(await onServer(name, "cat /etc/kubernetes/pki/encryption.yaml")).resources[0].providers[0]
    .secretbox.keys[0].secret;
  const keys = [encryptionKey, ...files.split("\n").filter((line) => line.length === 64 && !line.startsWith("MI"))];
  const state = await runCommand("pulumi", ["stack", "export", "--stack", "dev"]);
  const tokens = stack.nodes.map((node) => /TOKEN=(\w{6}\.\w{16})/.exec(readUserData(node))[1]);
  expect(new Set(tokens).size).toBe(5);

  const findLeaks = (text, secrets) => secrets.filter((secret) => text.includes(secret));
  const commonSecrets = [...keys, "PRIVATE KEY", "gAAAAA"];
  for (const node of stack.nodes) {
    expect(findLeaks(readUserData(node), [...commonSecrets, "demo", ":5001"])).toEqual([]);
    expect(findLeaks(readConsoleLog(node.serverId), [...commonSecrets, ...tokens])).toEqual([]);
  }
  const clientKey = parse(stack.kubeconfig).users[0].user["client-key-data"];
  expect(findLeaks(state + stack.log, [...commonSecrets, ...tokens, clientKey, "client-key-data"])).toEqual([]);
  for (const { type, inputs } of JSON.parse(state).deployment.resources) {
    if (type.endsWith(":Instance")) expect(inputs.userData).toHaveProperty("ciphertext");
  }

  const { ca } = parseCredentials(stack);
  for (const token of tokens) {
    const response = await sendRequest(`${stack.apiEndpoint}/version`, {
      ca,
      headers: { authorization: `Bearer ${token}` },
    });
    expect(response.status).toBe(401);
  }
  expect(await kubectl("get", "secrets,roles", "-n", "kube-system", "-o", "name")).not.toContain("control-plane-join");
});

test("Secrets are encrypted in etcd", async () => {
  await kubectl("create", "secret", "generic", "planted", "--from-literal=word=swordfish");
  const stored = await etcdctl(listControlPlanes(stack)[0], "get", "/registry/secrets/default/planted");
  expect(stored).toContain("k8s:enc:secretbox");
  expect(stored).not.toContain("swordfish");
  await kubectl("delete", "secret", "planted");
});

test("from outside, a control plane has only the API open", async () => {
  const probePort = (host, port) =>
    new Promise((resolve) => {
      const socket = connect({ host, port, timeout: 3000 });
      const buildHandler = (open) => () => resolve(socket.destroy() && open);
      socket
        .on("connect", buildHandler([port]))
        .on("timeout", buildHandler([]))
        .on("error", buildHandler([]));
    });
  for (const host of [new URL(stack.apiEndpoint).hostname, listControlPlanes(stack)[0].floatingAddress]) {
    const open = await Promise.all([22, 2379, 2380, 6443, 10250, 10256].map((port) => probePort(host, port)));
    expect(open.flat()).toEqual([6443]);
  }
});

test("a second up changes nothing, with and without a refresh", async () => {
  for (const flags of [[], ["--refresh"], []]) {
    expect(await pulumi("up", SETTINGS, "--expect-no-changes", ...flags)).toMatch(/Resources:\s+\d+ unchanged/);
  }
});

test.for(["preview", "up", "refresh"])("%s leaves no credential in the temporary directory", async (command) => {
  await expectKubeconfigCleanup(command, SETTINGS, "--expect-no-changes");
});

test("the API recovers within 10 s when the node with its VIP loses power, and the node rejoins", async () => {
  const vipNodes = await findNodesWithAddress("10.0.0.2", listControlPlanes(stack));
  expect(vipNodes).toHaveLength(1);
  const [{ name }] = vipNodes;
  const probeApi = async () =>
    (await sendRequest(`${stack.apiEndpoint}/api/v1/namespaces/default`, parseCredentials(stack))).status === 200;
  const stop = startProbeLoop(probeApi);
  await openstack("server", "stop", name);
  await expect
    .poll(() =>
      onServer(name, "true").then(
        () => "on",
        () => "off",
      ),
    )
    .toBe("off");
  await expect.poll(probeApi).toBe(true);
  await expect.poll(() => openstack("server", "show", name, "-f", "value", "-c", "status")).toBe("SHUTOFF");
  const gap = await stop();
  console.log(`The API's gap: ${gap} s`);
  expect(gap).toBeLessThanOrEqual(10);

  await openstack("server", "start", name);
  await expect.poll(() => etcdctl({ name }, "endpoint", "health", "--cluster"), { timeout: 180_000 }).toBeDefined();
  await expect
    .poll(async () => (await get("pods", "-A", "--field-selector", `spec.nodeName=${name}`)).items.every(isReady), {
      timeout: 120_000,
    })
    .toBe(true);
  await expectConsistent(stack);
  expect(await findNodesWithAddress("10.0.0.2", listControlPlanes(stack))).toHaveLength(1);
});
