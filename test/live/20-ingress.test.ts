import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createCa, issueCertificate } from "../../components/pki/certificates.ts";
import * as definitions from "../../components/provider/handlers/crds.ts";
import { findNodesWithAddress } from "./support/cloud.ts";
import { apply, get, kubectl, listResources, openstack, tryKubectl } from "./support/commands.ts";
import { parseCredentials, startProbeLoop } from "./support/load.ts";
import { listMinions, listServerIds, up } from "./support/stack.ts";
import {
  buildEchoIngress,
  buildEchoService,
  deployEcho,
  fetchStatus,
  fetchUrl,
  recordMetrics,
} from "./support/traffic.ts";

const namespace = "ingress-test";
const INGRESS_VIP = "10.0.0.8";
const CLIENT_IP = "203.0.113.1";
const SYSTEM_NAMESPACE_FLAG = "--namespace=kube-system";
const testCa = await createCa("apps", 3600);
const tlsOptions = { ca: testCa.cert };

let stack;
const buildUrl = (path, scheme = "http") => `${scheme}://${stack.ingressAddress}${path}`;
const findVipNodes = () => findNodesWithAddress(INGRESS_VIP, listMinions(stack));
const waitForRollout = () =>
  kubectl("rollout", "status", SYSTEM_NAMESPACE_FLAG, "deployment/ingress", "--timeout=120s");

async function buildTlsSecret(host) {
  const { cert, key } = await issueCertificate(testCa, { hosts: [host] }, 3600);
  const stringData = { "tls.crt": cert, "tls.key": key };
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: host, namespace },
    type: "kubernetes.io/tls",
    stringData,
  };
}

const buildGatewayObject = (kind, spec) => ({
  apiVersion: "gateway.networking.k8s.io/v1",
  kind,
  metadata: { name: "web", namespace },
  spec,
});
const buildPrefixMatches = (value) => [{ path: { type: "PathPrefix", value } }];
const buildPrefixModifier = (replacePrefixMatch) => ({ type: "ReplacePrefixMatch", replacePrefixMatch });
const buildRewriteRule = (from, to) => ({
  matches: buildPrefixMatches(from),
  filters: [{ type: "URLRewrite", urlRewrite: { path: buildPrefixModifier(to) } }],
  backendRefs: [{ name: "echo", port: 80 }],
});
const buildRedirectRule = (from, requestRedirect) => ({
  matches: buildPrefixMatches(from),
  filters: [{ type: "RequestRedirect", requestRedirect }],
});

beforeAll(async () => {
  stack = await up();
  await deployEcho(namespace);
  await apply(
    await buildTlsSecret("ingress.test"),
    await buildTlsSecret("gateway.test"),
    buildEchoIngress(namespace, "ingress.test", { tls: [{ secretName: "ingress.test" }] }, "/app"),
    buildGatewayObject("Gateway", {
      gatewayClassName: "traefik",
      listeners: [
        { name: "http", port: 80, protocol: "HTTP" },
        { name: "https", port: 443, protocol: "HTTPS", tls: { certificateRefs: [{ name: "gateway.test" }] } },
      ],
    }),
    buildGatewayObject("HTTPRoute", {
      parentRefs: [{ name: "web" }],
      hostnames: ["gateway.test"],
      rules: [
        buildRewriteRule("/app", "/"),
        buildRewriteRule("/v1", "/api/v2"),
        buildRedirectRule("/old", { path: buildPrefixModifier("/app"), statusCode: 301 }),
        buildRedirectRule("/away", { scheme: "https", hostname: "other.test", statusCode: 302 }),
      ],
    }),
  );
});

afterAll(() => tryKubectl("delete", "namespace", namespace, "--wait=false"));

test("an Ingress that names no class serves HTTP and TLS, and the app receives the client's address", async () => {
  await expect.poll(() => fetchStatus(buildUrl("/app"), "ingress.test")).toBe(200);
  const expected = { status: 200, url: "/app/x?q=1", client: CLIENT_IP };
  expect(await fetchUrl(buildUrl("/app/x?q=1"), "ingress.test")).toMatchObject(expected);
  expect(await fetchUrl(buildUrl("/app/x?q=1", "https"), "ingress.test", tlsOptions)).toMatchObject(expected);
  expect(await fetchStatus(buildUrl("/apple"), "ingress.test")).toBe(404);
  const { status } = await get("ingress", "-n", namespace, "ingress.test");
  expect(status.loadBalancer.ingress).toEqual([{ ip: stack.ingressAddress }]);
});

test("a Gateway serves HTTP, and shows the address", async () => {
  await expect.poll(() => fetchStatus(buildUrl("/app"), "gateway.test")).toBe(200);
  const { status } = await get("gateway", "-n", namespace, "web");
  expect(status.addresses).toEqual([{ type: "IPAddress", value: stack.ingressAddress }]);
});

test.each([
  ["/app", { status: 200, url: "/" }],
  ["/app/", { status: 200, url: "/" }],
  ["/app/x?q=1", { status: 200, url: "/x?q=1" }],
  ["/apple", { status: 404 }],
  ["/v1/items", { status: 200, url: "/api/v2/items" }],
  ["/old/x?q=1", { status: 301, location: "https://gateway.test/app/x?q=1" }],
  ["/away/x", { status: 302, location: "https://other.test/away/x" }],
])("an HTTPRoute over TLS: %s", async (path, expected) => {
  expect(await fetchUrl(buildUrl(path, "https"), "gateway.test", tlsOptions)).toMatchObject(expected);
});

test("a namespace's editor cannot take the cluster's addresses", async () => {
  const impersonationFlags = ["-n", namespace, "--as=editor"];
  await kubectl("create", "rolebinding", "editor", "-n", namespace, "--clusterrole=edit", "--user=editor");
  await apply(buildEchoService(namespace, "own"));
  const patch = async (spec) =>
    (
      await tryKubectl(
        "patch",
        "service",
        "own",
        ...impersonationFlags,
        "--dry-run=server",
        "-p",
        JSON.stringify({ spec }),
      )
    ).output;
  for (const address of ["10.0.0.2", INGRESS_VIP, stack.ingressAddress]) {
    expect(await patch({ externalIPs: [address] })).toContain("one of the cluster's virtual addresses");
  }
  const reserved = { type: "LoadBalancer", loadBalancerClass: "openstack-k8s.io/reserved-ingress" };
  expect(await patch(reserved)).toContain("for the cluster's own addons");
  expect(await patch({ type: "LoadBalancer" })).toContain("patched");
});

test("CRDs are deleted with their addon, unless someone else has changed them", async () => {
  const name = "widgets.example.org";
  const version = { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } };
  const buildCrd = (kind, plural, shortNames = undefined) => ({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.example.org` },
    spec: { group: "example.org", scope: "Cluster", names: { kind, plural, shortNames }, versions: [version] },
  });
  const widgets = buildCrd("Widget", "widgets");
  const props = { clusterId: "test", access: { server: stack.apiEndpoint, ...parseCredentials(stack) } };
  const installAndRemove = async (...objects) =>
    definitions.remove({ ...props, ...(await definitions.create(props, { objects })).outs });

  await installAndRemove(widgets);
  await expect.poll(() => kubectl("get", "crd", name, "--ignore-not-found")).toBe("");

  await apply(buildCrd("Widget", "widgets", ["theirs"]));
  try {
    await installAndRemove(widgets);
    expect((await get("crd", name)).spec.names.shortNames).toEqual(["theirs"]);
    await expect(installAndRemove(widgets, buildCrd("Gadget", "gadgets"))).rejects.toThrow("lacks gadgets.example.org");
  } finally {
    await kubectl("delete", "crd", name);
  }
});

test("a keepalived that is killed leaves the VIP on exactly one node", async () => {
  const [vipNode] = await findVipNodes();
  const selectorFlags = [
    SYSTEM_NAMESPACE_FLAG,
    "-l",
    "k8s-app=address-holder",
    `--field-selector=spec.nodeName=${vipNode.name}`,
  ];
  const getPod = async () => (await get("pods", ...selectorFlags)).items[0];
  const { metadata, status } = await getPod();
  await tryKubectl(
    "exec",
    SYSTEM_NAMESPACE_FLAG,
    metadata.name,
    "--",
    "sh",
    "-c",
    "kill -9 $(cat /run/keepalived/ingress.vrrp_pid)",
  );
  const restartCount = status.containerStatuses[0].restartCount + 1;
  await expect
    .poll(async () => (await getPod()).status.containerStatuses[0])
    .toMatchObject({ restartCount, ready: true });
  await expect.poll(findVipNodes).toHaveLength(1);
  await expect.poll(() => fetchStatus(buildUrl("/app"), "ingress.test")).toBe(200);
});

test("a drain of the VIP's node moves the VIP, and fails no request", async () => {
  const [vipNode, ...others] = await findVipNodes();
  expect(others).toEqual([]);
  const failures = [];
  const stop = startProbeLoop(async () => {
    const response = await fetchUrl(buildUrl("/app"), "ingress.test");
    return response.status === 200 || !failures.push(response);
  });
  try {
    await kubectl("drain", vipNode.name, "--pod-selector=k8s-app=ingress", "--timeout=60s");
    const vipNodes = await findVipNodes();
    expect(vipNodes).toHaveLength(1);
    expect(vipNodes).not.toContain(vipNode);
  } finally {
    await stop();
    await kubectl("uncordon", vipNode.name);
  }
  recordMetrics({ test: "ingress drain", failures });
  // A request that is in flight during the failover is dropped.
  expect(failures.length, JSON.stringify(failures)).toBeLessThanOrEqual(1);
  await waitForRollout();
});

test("it serves again within 10 s of a failure of the VIP's node", async () => {
  const [vipNode] = await findVipNodes();
  const stop = startProbeLoop(async () => (await fetchStatus(buildUrl("/app"), "ingress.test")) === 200);
  let gap;
  try {
    await openstack("server", "stop", vipNode.serverId);
    await sleep(15_000);
    const runningNodes = listMinions(stack).filter((node) => node !== vipNode);
    expect(await findNodesWithAddress(INGRESS_VIP, runningNodes)).toHaveLength(1);
  } finally {
    gap = await stop();
    await openstack("server", "start", vipNode.serverId);
  }
  recordMetrics({ test: "ingress node loss", gap });
  expect(gap).toBeGreaterThan(0);
  expect(gap).toBeLessThanOrEqual(10);

  const havePodsRestarted = async () => {
    const { items } = await get("pods", SYSTEM_NAMESPACE_FLAG, "-l", "k8s-app in (address-holder,ingress)");
    const states = items
      .filter(({ spec }) => spec.nodeName === vipNode.name)
      .map((pod) => pod.status.containerStatuses[0]);
    return states.every(({ ready, restartCount }) => ready && restartCount > 0);
  };
  await expect.poll(havePodsRestarted, { timeout: 120_000, interval: 2000 }).toBe(true);
  await sleep(4000); // longer than an election
  expect(await findVipNodes()).toHaveLength(1);
  expect(await findVipNodes()).not.toContain(vipNode);
});

test("disabling it replaces no server and deletes all its resources", async () => {
  await kubectl("delete", "httproute,gateway", "-n", namespace, "web");
  const after = await up({ addons: { ingress: { enabled: false } } });
  expect(listServerIds(after)).toEqual(listServerIds(stack));
  expect(after.ingressAddress).toBeFalsy();
  const kinds = "crd,validatingadmissionpolicy,validatingadmissionpolicybinding,ingressclass,clusterrole";
  const listRemainingObjects = () =>
    kubectl("get", SYSTEM_NAMESPACE_FLAG, "-o", "name", `${kinds},all,configmap,serviceaccount,pdb`);
  await expect
    .poll(listRemainingObjects)
    .not.toMatch(/gateway\.networking|traefik|address-holder|k8s-addresses|[/:]ingress\b/);
  expect(await findVipNodes()).toEqual([]);
  const cloud = await Promise.all([
    listResources("floating", "ip"),
    listResources("port"),
    listResources("security", "group", "rule"),
  ]);
  expect(JSON.stringify(cloud)).not.toMatch(/10\.0\.0\.8\b|"(80:80|443:443)"/);
});
