import { describe, expect, test } from "vitest";
import { getRestoredTag } from "../../components/model/restore.ts";
import { getImmutableSettings } from "../../components/model/revision.ts";
import {
  buildEmptyState,
  buildImage,
  buildLiveState,
  deleteServer,
  findServer,
  getChanges,
  planSettings,
  UNREACHABLE,
} from "./support/observed-state.ts";
import { buildPoolSettings, buildSpec, catchSettingsError, REQUIRED_SETTINGS } from "./support/settings.ts";

const TWO_NETWORKS = { externalNetworks: ["a", "b"].map((name) => ({ id: `net-${name}`, name })) };

describe("a new cluster is rejected", () => {
  test.each([
    [{}, { images: [buildImage("a", "debian-13"), buildImage("b", "debian-13")] }, /debian-13 \(a\), debian-13 \(b\)/],
    [{}, TWO_NETWORKS, /externalNetwork is not set\. Choose one of a \(net-a\), b \(net-b\)/],
    [{}, { externalNetworks: [] }, /sees no external network/],
    [buildPoolSettings({ flavor: "m1.lage" }), {}, /minionPools\.web\.flavor is "m1\.lage".* Did you mean m1\.large\?/],
    [{ flavor: "m1.tiny" }, {}, /A control plane needs 2 cores/],
    [{}, { images: [{ ...buildImage("a", "debian-13"), minDiskGiB: 50 }] }, /The image needs .* 50 GiB of disk/],
    [{ ssh: { keyPair: "ops" } }, {}, /ssh\.keyPair is "ops"\. This user has no such key pair/],
    [
      { network: { podCidr: "192.168.0.0/16" } },
      { apiAddresses: ["192.168.1.5"] },
      /podCidr .* API address 192\.168\.1\.5/,
    ],
  ])("for %j on %j", (settings, cloud, message) => {
    expect(() => planSettings(settings, buildEmptyState(cloud))).toThrow(message);
  });

  test("with every reason at once, and each only once", () => {
    const observedState = buildEmptyState({ ...TWO_NETWORKS, quotas: { servers: { limit: 1, used: 0 } } });
    const keys = catchSettingsError(() => planSettings({ image: "none" }, observedState)).validationErrors.map(
      ({ key }) => key,
    );
    expect(keys).toEqual(["externalNetwork", "image", "The project's quota of servers"]);
  });
});

describe("quotas", () => {
  const buildExhaustedQuotas = (...names) => Object.fromEntries(names.map((name) => [name, { limit: 10, used: 10 }]));

  test.each([
    ["servers", 5],
    ["cores", 10],
    ["MiB of memory", 20_480],
    ["security groups", 3],
  ])("of %s must leave %i for a new cluster", (name, requiredCount) => {
    const withLimit = (limit) => () => planSettings({}, buildEmptyState({ quotas: { [name]: { limit, used: 2 } } }));
    expect(withLimit(requiredCount + 1)).toThrow(
      `quota of ${name} is ${requiredCount + 1}. 2 are in use, and this needs ${requiredCount} more`,
    );
    expect(withLimit(requiredCount + 2)).not.toThrow();
    expect(withLimit(-1)).not.toThrow();
  });

  test("count only what this run adds", () => {
    const observedState = buildLiveState();
    observedState.cloud.quotas = buildExhaustedQuotas("servers", "cores");
    expect(() => planSettings({ image: "ubuntu-24" }, observedState)).not.toThrow();
    expect(() => planSettings({ flavor: "m1.large" }, observedState)).toThrow(/a problem:\n.*cores .* needs 10 more/);
  });

  test("must allow for a single control plane's replacement", () => {
    const observedState = buildLiveState({ controlPlane: { count: 1 } });
    observedState.cloud.quotas = buildExhaustedQuotas("servers");
    expect(() => planSettings({ controlPlane: { count: 1 }, image: "ubuntu-24" }, observedState)).toThrow(
      "needs 1 more",
    );
  });

  test("allow eleven minions where a server group takes ten", () => {
    const observedState = buildEmptyState({ quotas: { "server group members": { limit: 10, used: 0 } } });
    expect(planSettings(buildPoolSettings({ count: 11 }), observedState).nodes.size).toBe(14);
  });
});

describe("a live cluster rejects", () => {
  test.each([
    [{ name: "other" }, /name is "other".* it is the stack's name\. Set name to dev/],
    [{ network: { serviceCidr: "10.97.0.0/16" } }, /Set it back to 10\.96\.0\.0\/16/],
    [{ api: { ...REQUIRED_SETTINGS.api, port: 443 } }, /Set it back to 6443/],
    [{ externalNetwork: "other" }, /Set it back to public/],
    [{ kubernetesVersion: "1.34.2" }, /no downgrade/],
    [{ kubernetesVersion: "1.36.0" }, /Upgrade to 1\.35 first/],
  ])("%j", (settings, message) => {
    expect(() => planSettings(settings, buildLiveState())).toThrow(message);
  });

  test("to change nodes while its API is unreachable", () => {
    const observedState = { ...buildLiveState(), cluster: UNREACHABLE };
    expect(planSettings({}, observedState)).toMatchObject({
      isInitialized: true,
      findings: [{ kind: "api-unreachable" }],
    });
    expect(() => planSettings({ image: "ubuntu-24" }, observedState)).toThrow("Check that api.allowedCidrs");
  });

  test.each([2, 3])("a repair with %i control planes lost, and points to the restore", (lostCount) => {
    const observedState = { ...buildLiveState(), cluster: UNREACHABLE };
    for (let index = 0; index < lostCount; index++) deleteServer(observedState, `control-plane-${index}`);
    expect(() => planSettings({}, observedState)).toThrow(/etcd's quorum.*restore a backup/);
  });

  test("to treat a server that Nova omits from its list as lost", () => {
    const observedState = buildLiveState();
    observedState.cloud.servers.pop();
    expect(() => planSettings({}, observedState)).toThrow("Nova does not list it");
  });

  test.each([{ count: 0 }, { flavor: "m1.large" }])(
    "to drop a bound volume for %j, unless the node is named",
    (change) => {
      const localVolumes = { data: { path: "/mnt/data", sizeGiB: 1 } };
      const [observedState, settings] = [
        buildLiveState(buildPoolSettings({ localVolumes })),
        buildPoolSettings({ localVolumes, ...change }),
      ];
      const { id, name } = findServer(observedState, "web-0");
      expect(() => planSettings(settings, observedState)).not.toThrow();
      observedState.cluster.claims.set(id, ["shop/db"]);
      expect(() => planSettings(settings, observedState)).toThrow(`deletes ${name}, and with it the data of shop/db`);
      expect(() => planSettings({ ...settings, discardLocalData: [name] }, observedState)).not.toThrow();
    },
  );
});

describe("a restore", () => {
  const bucket = { endpoint: "https://s3.example", bucket: "ab", accessKeyId: "a", secretAccessKey: "b" };
  const settings = { backup: { ...bucket, passphrase: "p".repeat(16) }, restore: "dev-1.backup" };
  const backup = { kubernetesVersion: "1.34.3", fixed: getImmutableSettings(buildSpec()), caCertificate: "ours" };

  function buildStateToRestore(overrides = {}) {
    const observedState = {
      ...buildLiveState(),
      cluster: UNREACHABLE,
      caCertificate: "ours",
      backup: { ...backup, ...overrides },
    };
    for (const index of [0, 1, 2]) deleteServer(observedState, `control-plane-${index}`);
    return observedState;
  }

  test("replaces the control planes, and keeps the minions", () => {
    const plan = planSettings(settings, buildStateToRestore());
    expect(plan.restoring).toBe(true);
    expect(Object.keys(getChanges(plan))).toEqual(["control-plane-0", "control-plane-1", "control-plane-2"]);
  });

  test("never deletes an existing control plane", () => {
    expect(() => planSettings(settings, { ...buildLiveState(), backup })).toThrow("openstack server delete");
  });

  test.each([
    [{ caCertificate: "theirs" }, "It is of another cluster"],
    [{ kubernetesVersion: "1.35.0" }, "The backup is of 1.35.0"],
    [{ fixed: { "api.port": 443 } }, "The backup was taken with 443"],
  ])("rejects a backup with %j", (overrides, message) => {
    expect(() => planSettings(settings, buildStateToRestore(overrides))).toThrow(message);
  });

  test("happens once", () => {
    const observedState = buildLiveState();
    observedState.cloud.ports.at(-1).tags.push(getRestoredTag(settings.restore));
    const plan = planSettings(settings, observedState);
    expect([plan.restoring, getChanges(plan)]).toEqual([false, {}]);
  });
});
