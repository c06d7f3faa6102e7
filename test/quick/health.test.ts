import { describe, expect, test } from "vitest";
import { METADATA_KEYS } from "../../components/contracts/identifiers.ts";
import { describeFinding } from "../../components/plan/health/types.ts";
import { buildReport } from "../../tools/pull-request/report.ts";
import {
  buildLiveState,
  buildServerAndPort,
  deleteNode,
  deleteServer,
  findServer,
  getChanges,
  planSettings,
  UNREACHABLE,
} from "./support/observed-state.ts";
import { buildPoolSettings, REQUIRED_SETTINGS } from "./support/settings.ts";

const SINGLE_CONTROL_PLANE = { controlPlane: { count: 1 } };
const NEW_IMAGE = { image: "ubuntu-24" };
const DAY_MS = 86_400_000;

const getNode = (observedState, nodeId) => observedState.cluster.nodes.get(findServer(observedState, nodeId).name);
const getOrder = ({ nodes }) => Object.fromEntries([...nodes].map(([id, { after }]) => [id, after]));
const listKinds = ({ findings }) => findings.map(({ severity, kind }) => `${severity} ${kind}`);

function stopServer(observedState, nodeId) {
  findServer(observedState, nodeId).status = "SHUTOFF";
  getNode(observedState, nodeId).ready = "Unknown";
}

const buildWorkload = (changes) => ({
  kind: "Deployment",
  namespace: "kube-system",
  name: "coredns",
  addon: "dns",
  isObserved: true,
  desiredCount: 2,
  currentCount: 2,
  updatedCount: 2,
  availableCount: 1,
  pods: [],
  ...changes,
});

describe("the findings", () => {
  test("of a healthy cluster are none", () => {
    expect(planSettings({}, buildLiveState()).findings).toEqual([]);
  });

  test.each([
    ["warning server-stopped", (observedState) => stopServer(observedState, "default-0")],
    ["warning server-stopped", (observedState) => stopServer(observedState, "control-plane-0")],
    ["warning server-missing", (observedState) => deleteServer(observedState, "default-0")],
    [
      "warning node-not-ready",
      (observedState) => Object.assign(getNode(observedState, "default-0"), { ready: "False" }),
    ],
    [
      "warning node-cordoned",
      (observedState) => Object.assign(getNode(observedState, "default-0"), { isCordoned: true }),
    ],
    ["warning node-missing", (observedState) => deleteNode(observedState, findServer(observedState, "default-0"))],
    [
      "error static-pod",
      (observedState) =>
        observedState.cluster.staticPods.delete(`etcd-${findServer(observedState, "control-plane-0").name}`),
    ],
    ["error etcd", ({ cluster }) => Object.assign(cluster.etcd.members[0], { isLearner: true })],
    ["warning etcd", ({ cluster }) => cluster.etcd.members.push({ id: "ab", name: "unknown" })],
    ["error object-missing", ({ cluster }) => cluster.objects.set("id", { id: "id", state: "missing" })],
    ["error workload", ({ cluster }) => cluster.workloads.push(buildWorkload())],
    ["warning certificate", ({ cluster }) => Object.assign(cluster.expiry, { ca: Date.now() + 80 * DAY_MS })],
    ["warning certificate", ({ cluster }) => Object.assign(cluster.expiry, { apiServer: Date.now() + 80 * DAY_MS })],
    ["warning backup", ({ cluster }) => Object.assign(cluster, { backupFailure: "403" })],
    ["warning address-missing", ({ cloud }) => cloud.floatingIps.pop()],
    ["error api-unreachable", (observedState) => Object.assign(observedState, { cluster: UNREACHABLE })],
  ])("have one %s (%#)", (expected, injectFault) => {
    const observedState = buildLiveState();
    injectFault(observedState);
    expect(listKinds(planSettings({}, observedState))).toEqual([expected]);
  });

  test("name the node, its state and the remedy, also in a pull request's report", () => {
    const observedState = buildLiveState();
    stopServer(observedState, "default-0");
    const { name } = findServer(observedState, "default-0");
    const diagnostics = planSettings({}, observedState).findings.map((one) => ({
      severity: "warning",
      message: describeFinding(one),
    }));
    expect(buildReport({ diagnostics }, true).messages).toEqual([
      `Node ${name}: its server is SHUTOFF. Run \`openstack server start ${name}\`, or add it to replaceNodes.`,
    ]);
  });

  test.each([
    [[{}, { isUnschedulable: true, notReadyReason: "Unschedulable" }], ["warning workload"]],
    [[{}, { notReadyReason: "CrashLoopBackOff" }], ["error workload"]],
    [Array(2).fill({ isUnschedulable: true, notReadyReason: "Unschedulable" }), ["error workload"]],
  ])("lower the severity only for the pods that a failed node explains (%#)", (pods, expected) => {
    const observedState = buildLiveState();
    stopServer(observedState, "default-0");
    observedState.cluster.workloads.push(buildWorkload({ pods }));
    expect(listKinds(planSettings({}, observedState)).slice(1)).toEqual(expected);
  });

  test.each([
    ["198.51.100.7", ["warning api-lockout"]],
    ["192.168.1.5", []],
  ])("of a change that removes the API's allowed CIDR, from %s, are %j", (clientAddress, expected) => {
    const observedState = buildLiveState();
    observedState.cluster.clientAddress = clientAddress;
    expect(listKinds(planSettings({ api: { allowedCidrs: ["192.0.2.0/24"] } }, observedState))).toEqual(expected);
    expect(listKinds(planSettings({ api: { allowedCidrs: ["198.51.100.0/25"] } }, observedState))).toEqual([]);
  });
});

describe("a node that is down", () => {
  test("rolls before every working minion", () => {
    const settings = { minionPools: { a: { count: 1 }, b: { count: 2 } } };
    const observedState = buildLiveState(settings);
    stopServer(observedState, "b-1");
    expect(getOrder(planSettings({ ...settings, ...NEW_IMAGE }, observedState))).toMatchObject({
      "b-1": ["control-plane-2"],
      "a-0": ["b-1"],
      "b-0": ["a-0"],
    });
  });

  test("counts against maxUnavailable while it stays", () => {
    const observedState = buildLiveState(buildPoolSettings({ count: 3 }));
    stopServer(observedState, "web-0");
    const replaceNodes = ["web-1", "web-2"].map((nodeId) => findServer(observedState, nodeId).name);
    expect(() => planSettings({ ...buildPoolSettings({ count: 3 }), replaceNodes }, observedState)).toThrow(
      `${findServer(observedState, "web-0").name} is down`,
    );
    expect(
      getOrder(planSettings({ ...buildPoolSettings({ count: 3, maxUnavailable: 2 }), replaceNodes }, observedState))[
        "web-2"
      ],
    ).toEqual(["web-1"]);
  });

  test("blocks no other change, although it has a bound volume and is in ERROR", () => {
    const observedState = buildLiveState();
    stopServer(observedState, "default-0");
    const server = Object.assign(findServer(observedState, "default-0"), { status: "ERROR" });
    observedState.cluster.claims.set(server.id, ["shop/db"]);
    const plan = planSettings({ minionPools: { default: { count: 3 } } }, observedState);
    expect([getChanges(plan), listKinds(plan)]).toEqual([{ "default-2": "add" }, ["warning server-errored"]]);
    expect(getChanges(planSettings({ discardLocalData: [server.name] }, observedState))).toEqual({
      "default-0": "repair",
    });
  });
});

describe("a plan", () => {
  test.each([
    [{}, "roll"],
    [SINGLE_CONTROL_PLANE, "surge"],
  ])("rolls servers in ERROR in order while their Nodes are Ready, with %j", (settings, action) => {
    const observedState = buildLiveState(settings);
    for (const server of observedState.cloud.servers) server.status = "ERROR";
    const plan = planSettings(settings, observedState);
    expect(getChanges(plan)).toMatchObject({ "control-plane-0": action, "default-0": "roll", "default-1": "roll" });
    expect(getOrder(plan)["default-1"]).toEqual(["default-0"]);
  });

  test("suggests a reboot for a single control plane whose Node was deleted", () => {
    const observedState = buildLiveState(SINGLE_CONTROL_PLANE);
    deleteNode(observedState, findServer(observedState, "control-plane-0"));
    const plan = planSettings(SINGLE_CONTROL_PLANE, observedState);
    expect([getChanges(plan), plan.findings[0].remedy]).toEqual([{}, expect.stringContaining("server reboot")]);
  });

  test("accepts the old version again after an upgrade's first server ended in ERROR", () => {
    const observedState = buildLiveState();
    const old = findServer(observedState, "control-plane-0");
    const { server } = buildServerAndPort(
      planSettings({ kubernetesVersion: "1.35.0" }, observedState).nodes.get("control-plane-0"),
    );
    deleteNode(observedState, old);
    delete server.metadata[METADATA_KEYS.state];
    Object.assign(old, { name: server.name, status: "ERROR", metadata: server.metadata });
    expect(getChanges(planSettings({ kubernetesVersion: REQUIRED_SETTINGS.kubernetesVersion }, observedState))).toEqual(
      {
        "control-plane-0": "repair",
      },
    );
  });

  test("acts on replaceNodes once, by name or id, and names an entry that matches nothing", () => {
    const observedState = buildLiveState();
    const replaceNodes = [
      findServer(observedState, "control-plane-1").name,
      findServer(observedState, "default-0").id,
      "dev-node-typo",
    ];
    const plan = planSettings({ replaceNodes }, observedState);
    expect(getChanges(plan)).toEqual({ "control-plane-1": "roll", "default-0": "roll" });
    expect(plan.notes).toEqual([expect.stringContaining("no node is named dev-node-typo")]);
    expect(getChanges(planSettings({ replaceNodes }, buildLiveState()))).toEqual({});
  });

  test("registers a node again whose labels, record or PersistentVolume are lost", () => {
    const settings = buildPoolSettings({ count: 4, localVolumes: { data: { path: "/mnt/data", sizeGiB: 1 } } });
    const observedState = buildLiveState(settings);
    for (const index of [0, 1, 2])
      observedState.cluster.volumeCounts.set(findServer(observedState, `web-${index}`).id, 1);
    getNode(observedState, "web-1").serverId = undefined;
    observedState.cluster.records.delete(findServer(observedState, "web-2").id);
    const plan = planSettings(settings, observedState);
    const registered = [...plan.nodes].filter(([, node]) => node.needsRegistration).map(([id]) => id);
    expect([registered, getChanges(plan)]).toEqual([["web-1", "web-2", "web-3"], {}]);
  });

  test("rolls the control planes for a new floating IP of the API, and not for the loss of its tags", () => {
    const observedState = buildLiveState();
    const [ip] = observedState.cloud.floatingIps;
    ip.tags.push("generation:1");
    const plan = planSettings({}, observedState);
    expect(Object.keys(getChanges(plan))).toEqual(["control-plane-0", "control-plane-1", "control-plane-2"]);
    for (const [id, { stackMetadata }] of plan.nodes)
      Object.assign(findServer(observedState, id).metadata, stackMetadata);
    ip.tags = [];
    expect(getChanges(planSettings({}, observedState))).toEqual({});
  });

  test("puts a new pool's nodes after all that exist", () => {
    const observedState = buildLiveState();
    const nodeIds = [...planSettings({}, observedState).nodes.keys()];
    observedState.cluster.inventory = { nodeIds };
    const minionPools = { batch: { count: 1 }, default: { count: 2 } };
    expect([...planSettings({ minionPools }, observedState).nodes.keys()]).toEqual([...nodeIds, "batch-0"]);
  });

  test("matches a rule for all ports with Neutron's representation of it", () => {
    const settings = { network: { rules: [{ nodes: "all", from: ["0.0.0.0/0"], protocol: "udp", ports: "1-65535" }] } };
    const observedState = buildLiveState(settings);
    observedState.cloud.rules.at(-1).ports = undefined;
    expect(planSettings(settings, observedState).network.missingRules.size).toBe(0);
  });
});
