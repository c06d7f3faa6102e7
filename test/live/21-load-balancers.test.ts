import { createSocket } from "node:dgram";
import { once } from "node:events";
import { afterAll, beforeAll, expect, test } from "vitest";
import { findNodesWithAddress } from "./support/cloud.ts";
import { apply, get, kubectl, listResources, tryKubectl } from "./support/commands.ts";
import { listMinions, listServerIds, up } from "./support/stack.ts";
import {
  buildEchoIngress,
  buildEchoService,
  deployEcho,
  fetchStatus,
  fetchUrl,
  recordMetrics,
  waitForCondition,
} from "./support/traffic.ts";

const namespace = "balancer-test";
const TEST_NAMESPACE_FLAG = `--namespace=${namespace}`;
const ADDON_NAMESPACE_FLAG = "--namespace=load-balancers";
const CLIENT_IP = "203.0.113.1";

const buildClaim = (name, spec = {}) => ({
  apiVersion: "openstack-k8s.io/v1",
  kind: "LoadBalancerClaim",
  metadata: { name, namespace },
  spec,
});
const buildLoadBalancerService = (name, spec = {}) =>
  buildEchoService(namespace, name, { type: "LoadBalancer", ...spec });
const getStatus = async (kind, name) => (await get(kind, TEST_NAMESPACE_FLAG, name)).status;
const getReason = async (kind, name) => (await getStatus(kind, name))?.conditions?.[0]?.reason;
const getAddress = async (name) => (await getStatus("service", name)).loadBalancer.ingress?.[0].ip;
const listNames = (...args) => kubectl("get", "-o", "name", ...args);

let stack;

beforeAll(async () => {
  stack = await up({ addons: { loadBalancers: { addresses: 2, ports: [80, 443, 5432], udpPorts: [5353] } } });
  await deployEcho(namespace);
});

afterAll(async () => {
  await tryKubectl("delete", "crd", "loadbalancerclaims.openstack-k8s.io", "loadbalancers.openstack-k8s.io");
  await tryKubectl("delete", "namespace", namespace, "--wait=false");
});

test("a claim serves as soon as it is Bound", async () => {
  const [ready, bound] = [
    waitForCondition("Ready", "pods", ADDON_NAMESPACE_FLAG, "-l", "openstack-k8s.io/claim"),
    waitForCondition("Bound", "lbc", TEST_NAMESPACE_FLAG),
  ];
  await apply(
    buildEchoIngress(namespace, "claimed.test", { ingressClassName: `${namespace}.shop` }),
    buildClaim("shop", { cpu: "20m", memory: "200Mi", replicas: 2 }),
  );
  const [readyAt, boundAt] = await Promise.all([ready, bound]);
  const { address, ingressClassName, phase } = await getStatus("lbc", "shop");
  expect(await fetchUrl(`http://${address}/x`, "claimed.test")).toMatchObject({
    status: 200,
    url: "/x",
    client: CLIENT_IP,
  });
  expect([phase, ingressClassName]).toEqual(["Bound", `${namespace}.shop`]);
  recordMetrics({ test: "claim bound", seconds: (boundAt - readyAt) / 1000 });

  const [{ spec }] = (await get("deployments", ADDON_NAMESPACE_FLAG, "-l", "openstack-k8s.io/claim")).items;
  expect(spec.replicas).toBe(2);
  expect(spec.template.spec.containers[0].resources.requests).toEqual({ cpu: "20m", memory: "200Mi" });
  expect(await kubectl("get", "lbc", TEST_NAMESPACE_FLAG)).toMatch(new RegExp(`shop +Bound +Serving +${address}`));
  expect(await kubectl("get", "lb")).toMatch(new RegExp(`${address} .* ${namespace}/shop +True`));
  expect(await kubectl("events", TEST_NAMESPACE_FLAG, "--for=loadbalancerclaim/shop")).toContain("Serving");
});

test("the claim and the cluster's ingress serve only their own classes", async () => {
  const { address } = await getStatus("lbc", "shop");
  await apply(buildEchoIngress(namespace, "common.test"));
  await expect.poll(() => fetchStatus(`http://${stack.ingressAddress}/`, "common.test")).toBe(200);
  expect(await fetchStatus(`http://${address}/`, "common.test")).toBe(404);
  expect(await fetchStatus(`http://${stack.ingressAddress}/`, "claimed.test")).toBe(404);
});

test.each([
  [{ cpu: "lots" }, "at least 10m"],
  [{ memory: "1Mi" }, "at least 64Mi"],
  [{ replicas: 0 }, "greater than or equal to 1"],
  [{ sourceRanges: ["10.0.0.1/8"] }, "from its first address"],
])("the API rejects the claim %j", async (spec, message) => {
  await expect(apply(buildClaim("bad", spec))).rejects.toThrow(message);
});

test("a Service waits with the reason while its port is not open, then serves TCP and UDP", async () => {
  await apply(buildLoadBalancerService("database", { ports: [{ port: 3306, targetPort: 8080 }] }));
  await expect.poll(() => getReason("service", "database")).toBe("PortNotOpen");
  expect(await getAddress("database")).toBeUndefined();
  await expect.poll(() => kubectl("events", TEST_NAMESPACE_FLAG, "--for=service/database")).toContain("3306/TCP");

  const ports = [
    { name: "tcp", port: 5432, targetPort: 8080 },
    { name: "udp", port: 5353, targetPort: 8080, protocol: "UDP" },
  ];
  await apply(buildLoadBalancerService("database", { ports }));
  await expect.poll(() => getReason("service", "database")).toBe("Assigned");
  const address = await getAddress("database");
  await expect.poll(() => fetchStatus(`http://${address}:5432/`)).toBe(200);
  const socket = createSocket("udp4");
  socket.send("hello", 5353, address);
  const [response] = await once(socket, "message", { signal: AbortSignal.timeout(5000) }).finally(() => socket.close());
  expect(String(response)).toBe("hello");
});

test("source ranges apply per address, although its port is open on the nodes", async () => {
  const url = `http://${await getAddress("database")}:5432/`;
  const setSourceRange = (cidr) =>
    kubectl(
      "patch",
      "service",
      TEST_NAMESPACE_FLAG,
      "database",
      "-p",
      JSON.stringify({ spec: { loadBalancerSourceRanges: [cidr] } }),
    );
  await setSourceRange("198.51.100.0/24");
  await expect.poll(() => fetchStatus(url)).toBe(0);
  await setSourceRange(`${CLIENT_IP}/32`);
  await expect.poll(() => fetchStatus(url)).toBe(200);
});

test("an empty pool leaves a claim Pending, and deleting another releases all its resources", async () => {
  const { address } = await getStatus("lbc", "shop");
  await apply(buildClaim("blog", { replicas: 1 }));
  await expect.poll(() => getReason("lbc", "blog")).toBe("PoolExhausted");
  expect((await getStatus("lbc", "blog")).phase).toBe("Pending");

  await kubectl("delete", "lbc", TEST_NAMESPACE_FLAG, "shop");
  await expect.poll(() => getStatus("lbc", "blog")).toMatchObject({ phase: "Bound", address });
  await expect.poll(() => listNames(ADDON_NAMESPACE_FLAG, "all,pdb,ingressclass")).not.toContain("shop");
  expect(await fetchStatus(`http://${address}/`, "claimed.test")).toBe(404);
});

test("a controller that is killed during changes converges, within its resource limits", async () => {
  const claimAddress = (await getStatus("lbc", "blog")).address;
  const releasedAddress = await getAddress("database");
  await apply(buildLoadBalancerService("first"), buildLoadBalancerService("second"));
  await Promise.all([
    kubectl("delete", "service", TEST_NAMESPACE_FLAG, "database"),
    kubectl("delete", "loadbalancers", "--all", "--wait=false"),
    kubectl("delete", "pods", ADDON_NAMESPACE_FLAG, "-l", "k8s-app=load-balancers", "--force", "--grace-period=0"),
  ]);
  await kubectl("rollout", "status", ADDON_NAMESPACE_FLAG, "deployment/load-balancers", "--timeout=90s");
  await expect.poll(() => getAddress("first")).toBe(releasedAddress);
  await expect.poll(() => getReason("service", "second")).toBe("PoolExhausted");
  await expect.poll(async () => (await get("loadbalancers")).items).toHaveLength(2);
  expect(await getStatus("lbc", "blog")).toMatchObject({ phase: "Bound", address: claimAddress });
  await expect.poll(() => fetchStatus(`http://${releasedAddress}/`)).toBe(200);

  const [{ spec, status }] = (await get("pods", ADDON_NAMESPACE_FLAG, "-l", "k8s-app=load-balancers")).items;
  expect(spec.containers[0].resources.limits).toEqual({ cpu: "100m", memory: "100Mi" });
  expect(status.containerStatuses[0].restartCount).toBe(0);
});

test("disabling it replaces no server, and leaves only the users' claims", async () => {
  const after = await up();
  expect(listServerIds(after)).toEqual(listServerIds(stack));
  expect(await getStatus("service", "first")).toEqual({ loadBalancer: {} });
  expect(await getReason("lbc", "blog")).toBe("AddonOff");
  expect(await listNames("namespaces,ingressclasses,clusterroles,loadbalancers")).not.toMatch(
    /load-balancers|claimed-ingress|\.blog|balancer\d/,
  );
  await kubectl("delete", "lbc", TEST_NAMESPACE_FLAG, "blog", "--timeout=10s");
  for (const address of ["10.0.0.10", "10.0.0.11"])
    expect(await findNodesWithAddress(address, listMinions(after))).toEqual([]);
  const cloud = await Promise.all([
    listResources("floating", "ip"),
    listResources("port"),
    listResources("security", "group", "rule"),
  ]);
  expect(JSON.stringify(cloud)).not.toMatch(/10\.0\.0\.1[01]\b|"(5432:5432|5353:5353)"/);
});
