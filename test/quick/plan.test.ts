import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { METADATA_KEYS } from "../../components/contracts/identifiers.ts";
import { describePlan } from "../../components/plan/describe.ts";
import { isRolled } from "../../components/plan/types.ts";
import {
  buildCluster,
  buildImage,
  buildLiveState,
  buildServerAndPort,
  deleteServer,
  findServer,
  getChanges,
  planSettings,
} from "./support/observed-state.ts";
import { buildPoolSettings, REQUIRED_SETTINGS, SEEDED_RUNS } from "./support/settings.ts";

const getDependencies = ({ nodes }) => Object.fromEntries([...nodes].map(([id, { after }]) => [id, after]));
const SINGLE_CONTROL_PLANE = { controlPlane: { count: 1 } };

describe("a plan", () => {
  test("adds every node of a new cluster concurrently", () => {
    const plan = planSettings({});
    const nodes = [...plan.nodes.values()];
    expect(plan.isInitialized).toBe(false);
    expect(nodes.map(({ action, after }) => [action, after])).toEqual(Array(5).fill(["add", []]));
    expect(nodes.map(({ address }) => address)).toEqual(["10.0.0.3", "10.0.0.4", "10.0.0.5", undefined, undefined]);
    for (const { name } of nodes) expect(name).toMatch(/^dev-node-[a-z0-9]{8}$/);
  });

  test("changes nothing the second time", () => {
    const observedState = buildLiveState();
    const plan = planSettings({}, observedState);
    expect(describePlan(plan)).toEqual([]);
    for (const [id, { stackMetadata, name }] of plan.nodes)
      expect(findServer(observedState, id)).toMatchObject({ name, metadata: stackMetadata });
  });

  test("scales up, down, and away from one named node", () => {
    const observedState = buildLiveState(buildPoolSettings({ count: 3 }));
    expect(getChanges(planSettings(buildPoolSettings({ count: 4 }), observedState))).toEqual({ "web-3": "add" });
    expect(planSettings(buildPoolSettings({ count: 2 }), observedState).removed).toEqual([
      findServer(observedState, "web-2"),
    ]);
    const skipping = planSettings(buildPoolSettings({ count: 2, skipIndexes: [0] }), observedState);
    expect([skipping.removed, getChanges(skipping)]).toEqual([[findServer(observedState, "web-0")], {}]);
  });

  test("keeps nodes whose image lost its name to a newer one, and says how to move them", () => {
    const observedState = buildLiveState();
    observedState.cloud.images = [buildImage("image-new", "debian-13")];
    const plan = planSettings({}, observedState);
    expect(getChanges(plan)).toEqual({});
    expect(describePlan(plan).join()).toContain("set image to image-new");
    expect(new Set(Object.values(getChanges(planSettings({ image: "image-new" }, observedState))))).toEqual(
      new Set(["roll"]),
    );
  });

  test("keeps nodes whose image is deleted, and rejects only new ones", () => {
    const observedState = buildLiveState(buildPoolSettings({}));
    observedState.cloud.images = [];
    expect(getChanges(planSettings(buildPoolSettings({}), observedState))).toEqual({});
    expect(() => planSettings(buildPoolSettings({ count: 2 }), observedState)).toThrow(
      'image is "debian-13". There is none',
    );
  });

  test("treats an id in place of its name as no change", () => {
    expect(getChanges(planSettings({ image: "image-13", flavor: 3 }, buildLiveState()))).toEqual({});
  });

  test.each([
    ["it has no server", (observedState) => deleteServer(observedState, "control-plane-0")],
    [
      "its server is in ERROR",
      (observedState, server) => observedState.cluster.nodes.delete(Object.assign(server, { status: "ERROR" }).name),
    ],
    ["it did not join", (_, server) => Object.assign(server.metadata, { [METADATA_KEYS.state]: "failed" })],
    [
      "it has left the cluster",
      (observedState, { id, name }) =>
        observedState.cluster.records.delete(id) && observedState.cluster.nodes.delete(name),
    ],
  ])("repairs a control plane when %s, and bootstraps no second cluster", (reason, injectFault) => {
    const observedState = buildLiveState();
    injectFault(observedState, findServer(observedState, "control-plane-0"));
    const plan = planSettings({}, observedState);
    expect([plan.isInitialized, getChanges(plan)]).toEqual([true, { "control-plane-0": "repair" }]);
    expect(plan.nodes.get("control-plane-0")).toMatchObject({ reason, address: "10.0.0.3", after: [] });
  });

  test("keeps a server that is only powered off", () => {
    const observedState = buildLiveState();
    findServer(observedState, "default-0").status = "SHUTOFF";
    expect(getChanges(planSettings({}, observedState))).toEqual({});
  });

  test("says in a few lines what happens to which nodes, and why", () => {
    const observedState = buildLiveState(buildPoolSettings({ count: 2 }));
    const [rolledName, removedName] = ["web-0", "web-1"].map((nodeId) => findServer(observedState, nodeId).name);
    const minionPools = { web: { count: 1, flavor: "m1.large" }, db: { count: 8 } };
    expect(describePlan(planSettings({ minionPools }, observedState))).toEqual([
      `! 1 node to drain and remove: ${removedName} (web-1)`,
      `! 1 node to roll, each drained first (flavor changed): ${rolledName} (web-0)`,
      "8 nodes to add: db-0, db-1, db-2, db-3, db-4, db-5 and 2 more",
    ]);
  });

  test("reads the observed state a number of times that is linear in the nodes", () => {
    function countReads(count) {
      const network = { nodeCidr: "10.0.0.0/16", podCidr: "10.128.0.0/12" };
      const settings = { network, ...buildPoolSettings({ count }) };
      const { cloud, cluster } = buildLiveState(settings);
      let total = 0;
      const get = (target, key) => {
        total += 1;
        return target[key];
      };
      const [servers, ports] = [cloud.servers, cloud.ports].map((items) =>
        items.map((item) => new Proxy(item, { get })),
      );
      const { nodes } = planSettings(
        { ...settings, image: "ubuntu-24" },
        { cloud: { ...cloud, servers, ports }, cluster },
      );
      expect([...nodes.values()].flatMap(({ after }) => after).length).toBeLessThan(2 * nodes.size);
      return total;
    }
    expect(countReads(1000) / countReads(100)).toBeLessThan(12);
  });
});

describe("a roll", () => {
  test("replaces the control plane first, one node at a time", () => {
    expect(getDependencies(planSettings({ image: "ubuntu-24" }, buildLiveState()))).toEqual({
      "control-plane-0": [],
      "control-plane-1": ["control-plane-0"],
      "control-plane-2": ["control-plane-1"],
      "default-0": ["control-plane-2"],
      "default-1": ["default-0"],
    });
  });

  test("never has more nodes unavailable than allowed, nor any while another is being created", async () => {
    const pools = fc.record({ count: fc.integer({ min: 0, max: 5 }), maxUnavailable: fc.integer({ min: 1, max: 3 }) });
    const change = fc.constantFrom({ image: "ubuntu-24" }, { kubernetesVersion: "1.35.0" });
    const nodeStates = fc.iterator(fc.constantFrom("old", "old", "old", "done", "lost"));
    const choices = fc.iterator(fc.nat());
    const shape = fc.record({
      controlPlane: fc.record({ count: fc.constantFrom(1, 3, 5) }),
      minionPools: fc.record({ a: pools, b: pools }),
    });
    const property = fc.property(shape, change, nodeStates, choices, (before, changes, nodeState, choice) => {
      const settings = { ...before, ...changes };
      const observedState = buildLiveState(before);
      // An earlier run completed partially, and some servers were lost since.
      for (const [id, { stackMetadata }] of planSettings(settings, observedState).nodes) {
        const { value } = nodeState.next();
        if (value === "lost") deleteServer(observedState, id);
        if (value === "done") Object.assign(findServer(observedState, id).metadata, stackMetadata);
      }
      const pending = new Set(planSettings(settings, observedState).nodes.values());
      const [inProgress, done] = [[], new Set()];
      while (pending.size + inProgress.length > 0) {
        for (const node of pending)
          if (node.after.every((id) => done.has(id)) && pending.delete(node)) inProgress.push(node);
        expect(inProgress.length, "nodes that wait for each other").toBeGreaterThan(0);
        const rolling = inProgress.find(isRolled);
        if (rolling) {
          expect(inProgress.filter((node) => !isRolled(node) || node.nodeSpec.pool !== rolling.nodeSpec.pool)).toEqual(
            [],
          );
          expect(inProgress.length).toBeLessThanOrEqual(
            settings.minionPools[rolling.nodeSpec.pool]?.maxUnavailable ?? 1,
          );
        }
        done.add(inProgress.splice(choice.next().value % inProgress.length, 1)[0].nodeSpec.id);
      }
    });
    await fc.assert(property, SEEDED_RUNS);
  });

  test("defers a new minion until every API server is as new as its kubelet", () => {
    const plan = planSettings(
      { kubernetesVersion: "1.35.0", ...buildPoolSettings({ count: 2 }) },
      buildLiveState(buildPoolSettings({})),
    );
    expect(plan.nodes.get("web-1")).toMatchObject({ action: "add", after: ["control-plane-2"] });
  });

  test("recovers when the invalid setting that stopped it is reverted", () => {
    const observedState = buildLiveState();
    const { server } = buildServerAndPort(
      planSettings({ kubernetesVersion: "1.35.0" }, observedState).nodes.get("control-plane-0"),
    );
    Object.assign(findServer(observedState, "control-plane-0"), {
      failedStep: "download-kubeadm",
      metadata: server.metadata,
    });
    delete server.metadata[METADATA_KEYS.state];
    expect(getChanges(planSettings({ kubernetesVersion: REQUIRED_SETTINGS.kubernetesVersion }, observedState))).toEqual(
      {
        "control-plane-0": "repair",
      },
    );
  });

  test("lets a single control plane's replacement join first, at another address", () => {
    const observedState = buildLiveState(SINGLE_CONTROL_PLANE);
    const predecessors = [findServer(observedState, "control-plane-0")];
    const { nodes } = planSettings({ ...SINGLE_CONTROL_PLANE, image: "ubuntu-24" }, observedState);
    expect(nodes.get("control-plane-0")).toMatchObject({ action: "surge", address: "10.0.0.4", predecessors });
  });

  test.each([
    ["ready", "keep"],
    ["failed", "surge"],
  ])("never deletes a single control plane first when its replacement is %s", (state, action) => {
    const [observedState, settings] = [
      buildLiveState(SINGLE_CONTROL_PLANE),
      { ...SINGLE_CONTROL_PLANE, controlPlane: { count: 1, flavor: "m1.large" } },
    ];
    const old = findServer(observedState, "control-plane-0");
    const { server, port } = buildServerAndPort(planSettings(settings, observedState).nodes.get("control-plane-0"));
    server.metadata[METADATA_KEYS.state] = state;
    observedState.cloud.servers.push(server);
    observedState.cloud.ports.push(port);
    observedState.cluster = buildCluster(observedState.cloud.servers);
    const node = planSettings(settings, observedState).nodes.get("control-plane-0");
    expect(node.action).toBe(action);
    expect(node.predecessors).toContain(old);
  });
});
