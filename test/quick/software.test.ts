import { describe, expect, test } from "vitest";
import { buildClusterConfiguration } from "../../components/cloud-init/cluster-configuration.ts";
import { buildDownloadsFile } from "../../components/cloud-init/downloads.ts";
import { METADATA_KEYS } from "../../components/contracts/identifiers.ts";
import { getEtcdVersions } from "../../components/discovery/cluster.ts";
import { SOFTWARE } from "../../components/spec/upstream.ts";
import { buildNode, createNodeRoot } from "./support/node-files.ts";
import { buildLiveState, findServer, getChanges, planSettings } from "./support/observed-state.ts";
import { buildSpec } from "./support/settings.ts";

function setEtcdVersions(state, ...versions) {
  const names = versions.map((_, index) => findServer(state, `control-plane-${index}`).name);
  state.cluster.etcdVersions = new Map(names.map((name, index) => [name, versions[index]]));
  return names;
}

describe("etcd's version", () => {
  test.each([
    ["1.33.4", "3.5.37-0"],
    ["1.34.3", "3.6.18-0"],
    ["1.36.8", "3.6.18-0"],
    ["1.37.4", "3.7.5-0"],
    ["1.38.0", "3.7.5-0"],
  ])("on %s is %s for kubeadm, the pull and a restore", async (kubernetesVersion, imageTag) => {
    const node = buildNode({ kubernetesVersion }, "control-plane");
    expect(buildClusterConfiguration(node.spec, "10.0.0.2", "192.0.2.1").etcd.local.imageTag).toBe(imageTag);
    const root = createNodeRoot(node);
    root.fakeCommand("kubeadm", "echo registry.k8s.io/etcd:3.0.0-0; echo registry.k8s.io/kube-apiserver:v1");
    root.write("/var/snapshot.db", "");
    const { status, stderr } = await root.run(`
      . /etc/openstack-k8s/node.env
      for name in report install control-plane; do . /usr/local/lib/openstack-k8s/$name.sh; done
      WORK=/var/.
      pull_images
      restore_etcd`);
    expect(status, stderr).toBe(0);
    expect(root.read("/var/commands").match(/(?<=\/etcd:)\S+/g)).toEqual([imageTag, imageTag]);
    expect(root.read("/var/commands")).toContain("kube-apiserver:v1");
  });

  test.each([
    ["registry.k8s.io/etcd:3.6.5-0", "3.6.5"],
    [`registry.example:5000/etcd:v3.7.5@sha256:${"1".repeat(64)}`, "3.7.5"],
    [`registry.example:5000/etcd@sha256:${"1".repeat(64)}`, undefined],
  ])("is read from the image %s", (image, expected) => {
    expect(getEtcdVersions([{ spec: { nodeName: "a", containers: [{ image }] } }]).get("a")).toBe(expected);
  });

  test.each([
    ["1.33.4", "3.5.21", "3.5.32", "1.34.3"],
    ["1.36.8", "3.6.8", "3.6.11", "1.37.4"],
  ])("on %s must be raised from %s to %s before the upgrade to %s", (from, outdated, minimum, to) => {
    const state = buildLiveState({ kubernetesVersion: from });
    const [first, , third] = setEtcdVersions(state, outdated, minimum, outdated);
    expect(() => planSettings({ kubernetesVersion: to }, state)).toThrow(
      `requires ${minimum} or later on every member, and ${first} runs ${outdated}. ` +
        `First run \`up\` with kubernetesVersion ${from} and replaceNodes: [${first}, ${third}].`,
    );
    const roll = planSettings({ kubernetesVersion: from, replaceNodes: [first, third] }, state);
    expect(getChanges(roll)).toEqual({ "control-plane-0": "roll", "control-plane-2": "roll" });
    setEtcdVersions(state, minimum, minimum, minimum);
    expect(Object.keys(getChanges(planSettings({ kubernetesVersion: to }, state)))).toHaveLength(5);
  });

  test("does not block an upgrade that has begun", () => {
    const state = buildLiveState({ kubernetesVersion: "1.36.8" });
    setEtcdVersions(state, "3.7.0", "3.6.8", "3.6.8");
    expect(getChanges(planSettings({ kubernetesVersion: "1.37.4" }, state))["control-plane-1"]).toBe("roll");
  });
});

describe("older software on a node", () => {
  test("is not reported for a new cluster, or for a newer version than the default", () => {
    const state = buildLiveState();
    setEtcdVersions(state, "3.6.18", "3.6.18", "3.6.19");
    expect(planSettings({}, state).notes).toEqual([]);
  });

  test("is one note and no finding, and changes no server or its metadata", () => {
    const state = buildLiveState();
    const [controlPlane] = setEtcdVersions(state, "3.6.5");
    const minion = findServer(state, "default-1");
    const recorded = JSON.stringify({ ...JSON.parse(minion.metadata[METADATA_KEYS.software]), runc: "1.5.1" });
    minion.metadata[METADATA_KEYS.software] = recorded;
    const plan = planSettings({}, state);
    expect(plan.notes).toEqual([
      `2 nodes run older software than the defaults (etcd 3.6.18, runc 1.5.4): ${controlPlane}, ${minion.name}. ` +
        "To roll a node, add its name to replaceNodes.",
    ]);
    expect([getChanges(plan), plan.findings]).toEqual([{}, []]);
    expect(plan.nodes.get("default-1").stackMetadata[METADATA_KEYS.software]).toBe(recorded);
    expect(planSettings({ replaceNodes: [controlPlane, minion.name] }, state).notes).toEqual([]);
  });

  test.each([
    [{}, "(containerd 2.3.9, runc 1.5.4, cniPlugins 1.10.0)"],
    [{ software: { runc: { version: "1.1.15" } } }, "(containerd 2.3.9, cniPlugins 1.10.0)"],
  ])("is inferred for a server that has no record of it, with %j", (settings, expected) => {
    const state = buildLiveState(settings);
    delete findServer(state, "default-0").metadata[METADATA_KEYS.software];
    const plan = planSettings(settings, state);
    expect(plan.notes).toEqual([expect.stringContaining(`1 node runs older software than the defaults ${expected}`)]);
    expect(plan.nodes.get("default-0").stackMetadata).not.toHaveProperty(METADATA_KEYS.software);
  });
});

describe("mirrors.checksums", () => {
  const files = "https://mirror.example";
  const mirrors = { files, checksums: "mirror" };
  const sha256 = "a".repeat(64);

  test.each([
    [{ mirrors: { files } }, SOFTWARE.runc.pinned.sha256.amd64],
    [{ mirrors }, `${files}/github.com/opencontainers/runc/releases/download/v1.5.4/runc.sha256sum`],
    [{ mirrors, software: { runc: { version: "1.5.4", sha256 } } }, sha256],
  ])("with %j verifies runc against %s", (settings, expected) => {
    const { spec, nodeSpec } = buildNode(settings);
    expect(/^runc amd64 \S+ \S+ (\S+)$/m.exec(buildDownloadsFile(spec, nodeSpec).content)[1]).toBe(expected);
  });

  test("rolls no node", () => {
    expect(getChanges(planSettings({ mirrors }, buildLiveState({ mirrors: { files } })))).toEqual({});
  });

  test("needs mirrors.files", () => {
    expect(() => buildSpec({ mirrors: { checksums: "mirror" } })).toThrow(
      /mirrors.checksums is "mirror".*mirrors.files/,
    );
  });
});
