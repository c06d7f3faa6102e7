import { describe, expect, test } from "vitest";
import { buildPoolControllerSettings } from "../../components/addons/load-balancers/manifests.ts";
import { buildIngressArguments } from "../../components/addons/traffic/ingress.ts";
import { buildProxyWorkload } from "../../components/manifests/proxy-objects.ts";
import { listSecurityGroupRules } from "../../components/model/firewall.ts";
import { listNodeVips, listVips } from "../../components/model/vips.ts";
import { listNodeSpecs } from "../../components/spec/node-specs.ts";
import { parseSpec } from "../../components/spec/parse.ts";
import { findVipService, listEligibleNodes } from "../../controllers/address-holder/eligibility.ts";
import {
  buildClaimManifests,
  getClaimClassName,
  getClaimObjectName,
} from "../../controllers/load-balancers/claim-objects.ts";
import { getUnboundCondition } from "../../controllers/load-balancers/claim-status.ts";

const REQUIRED_SETTINGS = {
  kubernetesVersion: "1.34.3",
  image: "i",
  flavor: "f",
  api: { allowedCidrs: ["198.51.100.0/24"] },
};
const buildSpec = (addons, rest = {}) => parseSpec({ ...REQUIRED_SETTINGS, addons, ...rest }, "dev");
const listOpenPorts = (spec) =>
  listSecurityGroupRules(spec).flatMap(({ name, ports }) => (ports && ports[0] !== 6443 ? name : []));
const NO_MINIONS = { minionPools: { default: { count: 0 } } };
const TAINTED = { minionPools: { gpu: { count: 2, taints: [{ key: "gpu", effect: "NoSchedule" }] } } };

describe("addresses and firewall", () => {
  test("by default only the ingress ports are open, on the minions", () => {
    expect(listOpenPorts(buildSpec({}))).toEqual(["minion-tcp-80-from-0.0.0.0_0", "minion-tcp-443-from-0.0.0.0_0"]);
    expect(listOpenPorts(buildSpec({ ingress: false }))).toEqual([]);
  });

  test("a port that two addons open gets one rule", () => {
    const rules = listOpenPorts(buildSpec({ loadBalancers: { ports: [443, 443], udpPorts: [443] } }));
    expect(rules.filter((name) => name.includes("443"))).toEqual([
      "minion-tcp-443-from-0.0.0.0_0",
      "minion-udp-443-from-0.0.0.0_0",
    ]);
  });

  test.each([NO_MINIONS, TAINTED])("with no schedulable minion, the control plane receives the traffic", (pools) => {
    const spec = buildSpec({}, pools);
    expect(listVips(spec).map(({ nodeRole }) => nodeRole)).toEqual(["control-plane", "control-plane"]);
    expect(listOpenPorts(spec)[0]).toBe("control-plane-tcp-80-from-0.0.0.0_0");
    expect(buildPoolControllerSettings(spec, []).pod.tolerations).toHaveLength(1);
  });

  test.each([
    [9, { ingress: false }, {}],
    [8, {}, {}],
    [7, { dashboard: true }, {}],
    [7, {}, NO_MINIONS],
  ])("a pool of %i just fits with %j and %j", (maxAddresses, addons, pools) => {
    const buildSpecWithPool = (addresses) => buildSpec({ ...addons, loadBalancers: { addresses } }, pools);
    const spec = buildSpecWithPool(maxAddresses);
    expect(Math.max(...listNodeSpecs(spec).map((nodeSpec) => listNodeVips(spec, nodeSpec).length + 1))).toBe(10);
    expect(() => buildSpecWithPool(maxAddresses + 1)).toThrow(
      new RegExp(`addresses is ${maxAddresses + 1}.*Use at most ${maxAddresses}`),
    );
  });

  test.each([22, 2379, 6443, 10250, 30080])("the pool may not open the nodes' own port %i", (port) => {
    expect(() => buildSpec({ loadBalancers: { ports: [80, port] } })).toThrow(`loadBalancers.ports[1] is ${port}`);
  });
});

describe("Traefik", () => {
  test("users' flags override ours whatever their case, and are not expanded", () => {
    const flags = { "PROVIDERS.providersthrottleduration": "9s", "log.filePath": "$(HOME)" };
    const args = buildIngressArguments(buildSpec({ ingress: { arguments: flags } }), "192.0.2.1");
    expect(args.filter((arg) => /throttle|filepath/i.test(arg))).toEqual([
      "--providers.providersthrottleduration=9s",
      "--log.filepath=$$(HOME)",
    ]);
  });

  test("without Gateway API it does not wait for those CRDs", () => {
    expect(buildIngressArguments(buildSpec({ ingress: { gatewayApi: false } }), "192.0.2.1").join()).not.toContain(
      "gateway",
    );
  });

  test("another release of Gateway API needs its own checksum", () => {
    const url = "https://github.com/kubernetes-sigs/gateway-api/releases/download/v1.6.0/standard-install.yaml";
    expect(() => buildSpec({ ingress: { gatewayApi: { url } } })).toThrow("gatewayApi.sha256 is not set");
  });

  test.each([
    [1, 3, 0],
    [3, 1, 0],
    [2, 2, 1],
    [5, 2, 1],
  ])("%i replicas on %i nodes must keep %i through a drain", (replicas, nodes, minAvailable) => {
    const [, budget] = buildProxyWorkload({ metadata: { name: "x" }, selector: {}, pod: {}, replicas, nodes });
    expect(budget.spec.minAvailable).toBe(minAvailable);
  });
});

describe("the VIP manager", () => {
  const buildNode = (name, ready = "True", unschedulable = false) => ({
    metadata: { name },
    spec: { unschedulable },
    status: { conditions: [{ type: "Ready", status: ready }] },
  });
  const nodes = [buildNode("a"), buildNode("b", "True", true), buildNode("c", "Unknown")];
  const local = { metadata: { name: "web", namespace: "shop" }, spec: { externalTrafficPolicy: "Local" } };
  const buildEndpointSlice = (namespace, ...endpoints) => ({
    metadata: { namespace, labels: { "kubernetes.io/service-name": "web" } },
    endpoints: endpoints.map(([nodeName, ready, serving]) => ({ nodeName, conditions: { ready, serving } })),
  });

  test.each([
    [
      "a ready pod beats one that is ending",
      [buildEndpointSlice("shop", ["a", false, true], ["b", true, true])],
      ["b"],
    ],
    ["one that is ending beats none", [buildEndpointSlice("shop", ["a", false, true], ["b", false, false])], ["a"]],
    [
      "a pod on a node with no holder does not count",
      [buildEndpointSlice("shop", ["a", false, true], ["z", true, true])],
      ["a"],
    ],
    [
      "a namesake does not count",
      [buildEndpointSlice("other", ["a", true, true]), buildEndpointSlice("shop", ["b", true, true])],
      ["b"],
    ],
  ])("%s", (_, slices, expected) => expect(listEligibleNodes(local, slices, nodes)).toEqual(expected));

  test("a Service that any node can serve avoids a cordoned one, unless it is the last", () => {
    expect(listEligibleNodes({ spec: {} }, [], nodes)).toEqual(["a"]);
    expect(listEligibleNodes({ spec: {} }, [], nodes.slice(1))).toEqual(["b"]);
  });

  test("a Service that only requests an address is not assigned it", () => {
    const address = { name: "ingress", fixed: "10.0.0.8", floating: "192.0.2.1" };
    const requestingService = { spec: { loadBalancerIP: address.floating, externalIPs: [address.fixed] } };
    const reserved = { spec: { loadBalancerClass: "openstack-k8s.io/reserved-ingress" } };
    expect(findVipService(address, [requestingService])).toBeUndefined();
    expect(findVipService(address, [requestingService, reserved])).toBe(reserved);
  });
});

describe("a claim", () => {
  const buildClaim = (namespace, name) => ({
    metadata: { namespace, name },
    spec: { cpu: 1, memory: "1Gi", replicas: 2 },
  });
  const settings = buildPoolControllerSettings(buildSpec({ loadBalancers: true }), []);

  test("gets valid names that no other has", () => {
    const claims = [
      buildClaim("a-b", "c"),
      buildClaim("a", "b-c"),
      buildClaim("a", "b.c"),
      buildClaim("n".repeat(63), "1.".repeat(31)),
    ];
    expect(new Set(claims.map(getClaimObjectName)).size).toBe(4);
    expect(new Set(claims.map(getClaimClassName)).size).toBe(4);
    for (const name of claims.map(getClaimObjectName)) expect(name).toMatch(/^[a-z][a-z0-9-]{0,45}[a-z0-9]$/);
  });

  test("runs no pod until it has an address, and then watches only its namespace", () => {
    expect(buildClaimManifests(buildClaim("shop", "web"), undefined, settings).map(({ kind }) => kind)).toEqual([
      "Service",
    ]);
    const { spec } = buildClaimManifests(buildClaim("shop", "web"), "192.0.2.1", settings).find(
      ({ kind }) => kind === "Deployment",
    );
    expect(spec.template.spec.containers[0].args).toContain("--providers.kubernetesingress.namespaces=shop");
    // The stack's `up` would otherwise wait for users' claims.
    expect(Object.keys(spec.template.metadata.labels)).toEqual(["openstack-k8s.io/claim"]);
  });

  test("reports why its pods are unschedulable", () => {
    const conditions = [
      { type: "PodScheduled", status: "False", reason: "Unschedulable", message: "Insufficient cpu" },
    ];
    const notReadyReason = getUnboundCondition({
      claim: buildClaim("a", "b"),
      address: {},
      pods: [{ status: { conditions } }],
    });
    expect(notReadyReason).toMatchObject({
      reason: "PodsNotReady",
      message: expect.stringContaining("Insufficient cpu"),
    });
  });
});
