import { describe, expect, test } from "vitest";
import { readMetadataValue, splitMetadataValue } from "../../components/contracts/identifiers.ts";
import { UNKNOWN } from "../../components/contracts/unknown.ts";
import { listSecurityGroupRules } from "../../components/model/firewall.ts";
import { countQuotaAdditions } from "../../components/plan/quotas.ts";
import { buildEmptyState, buildLiveState, findServer, getChanges, planSettings } from "./support/observed-state.ts";
import { buildPoolSettings, buildSpec, catchSettingsError, REQUIRED_SETTINGS } from "./support/settings.ts";

const buildSubnet = (id, name, overrides) => ({
  id,
  name,
  networkId: "n1",
  cidr: "10.0.0.0/24",
  externalNetworkId: "net-1",
  ...overrides,
});
const buildNetwork = (overrides) => ({
  id: "n1",
  name: "office",
  mtu: 1400,
  isInOtherProject: false,
  portSecurity: true,
  ...overrides,
});
const buildOfficeState = (subnets = [buildSubnet("s1", "office")], networks = [buildNetwork()]) =>
  buildEmptyState({
    existing: { subnets, networks, routers: [{ id: "r1", name: "edge", externalNetworkId: "net-1" }] },
  });
const OFFICE_SETTINGS = { network: { subnet: "office" } };
const buildApiSettings = (overrides) => ({ api: { ...REQUIRED_SETTINGS.api, ...overrides } });
const listErrorKeys = (settings, observedState) =>
  catchSettingsError(() => planSettings(settings, observedState)).validationErrors.map(({ key }) => key);

describe("an existing subnet", () => {
  test("gives its MTU and its router's external network, and leaves the addresses to Neutron", () => {
    const { placement, nodes } = planSettings(OFFICE_SETTINGS, buildOfficeState());
    expect(placement).toMatchObject({
      subnetId: "s1",
      network: { id: "n1", mtu: 1400 },
      externalNetwork: { name: "public" },
    });
    expect([...nodes.values()].flatMap(({ address }) => address ?? [])).toEqual([]);
  });

  test("takes no quota for networks", () => {
    const observedState = buildOfficeState();
    expect(
      countQuotaAdditions(
        buildSpec(OFFICE_SETTINGS),
        planSettings(OFFICE_SETTINGS, observedState),
        observedState.cloud,
      ),
    ).toMatchObject({
      networks: 0,
      subnets: 0,
      routers: 0,
      ports: 7,
    });
  });

  test("gets a new port for a single control plane's replacement, and keeps that afterwards", () => {
    const settings = { ...OFFICE_SETTINGS, controlPlane: { count: 1 } };
    const observedState = buildLiveState(settings, buildOfficeState());
    const { nodes, network } = planSettings({ ...settings, image: "ubuntu-24" }, observedState);
    const { portTags } = nodes.get("control-plane-0");
    expect(portTags).toEqual([`generation:${network.generation}`]);
    observedState.cloud.ports[0].tags = portTags;
    expect(planSettings(settings, observedState).nodes.get("control-plane-0").portTags).toEqual(portTags);
  });

  test.each([
    ["has a twin", buildOfficeState([buildSubnet("s1", "office"), buildSubnet("s2", "office")]), ["network.subnet"]],
    [
      "has another range",
      buildOfficeState([buildSubnet("s1", "office", { cidr: "10.9.0.0/24" })]),
      ["network.nodeCidr"],
    ],
    [
      "has no way out",
      buildOfficeState([buildSubnet("s1", "office", { externalNetworkId: null })]),
      ["network.subnet"],
    ],
    ["has no port security", buildOfficeState(undefined, [buildNetwork({ portSecurity: false })]), ["network.subnet"]],
    [
      "is another project's",
      buildOfficeState(undefined, [buildNetwork({ isInOtherProject: true })]),
      ["api.mode", "network.cni", "addons"],
    ],
  ])("is rejected if it %s", (_, observedState, keys) =>
    expect(listErrorKeys(OFFICE_SETTINGS, observedState)).toEqual(keys),
  );

  test("stays the cluster's when another has its name, is named by its id, or is not known to a preview", () => {
    const observedState = buildLiveState(OFFICE_SETTINGS, buildOfficeState());
    observedState.cloud.existing.subnets.unshift(buildSubnet("s2", "office"));
    for (const name of ["office", "s1", UNKNOWN])
      expect(getChanges(planSettings({ network: { subnet: name } }, observedState))).toEqual({});
    expect(listErrorKeys({ network: { subnet: "s2" } }, observedState)).toEqual(["network.subnet"]);
    expect(listErrorKeys({}, observedState)).toEqual(["network.subnet"]);
  });
});

test.each([
  [buildApiSettings({ mode: "octavia" }), "api.mode"],
  [buildApiSettings({ public: false }), "api.public"],
  [{ network: { floatingIps: false } }, "network.floatingIps"],
  [{ network: { router: "edge" } }, "network.router"],
])("a live cluster rejects %j", (settings, key) =>
  expect(listErrorKeys(settings, buildLiveState({}, buildOfficeState()))).toContain(key),
);

test("Octavia and its driver must exist", () => {
  expect(listErrorKeys(buildApiSettings({ mode: "octavia" }), buildEmptyState({ octaviaProviders: null }))).toEqual([
    "api.mode",
  ]);
  expect(listErrorKeys(buildApiSettings({ mode: "octavia" }), buildEmptyState({ octaviaProviders: ["ovn"] }))).toEqual([
    "api.octavia.provider",
  ]);
});

test("Octavia and the cloud controller's driver must exist", () => {
  const observedState = buildEmptyState({ octaviaProviders: ["ovn"] });
  const byDefault = { addons: { cloudController: true } };
  expect(catchSettingsError(() => planSettings(byDefault, observedState)).validationErrors).toEqual([
    { key: "addons.cloudController.provider", value: "amphora", hint: "Use one of ovn." },
  ]);
  expect(listErrorKeys(byDefault, buildEmptyState({ octaviaProviders: null }))).toEqual(["addons.cloudController"]);
  const ovn = { addons: { cloudController: { provider: "ovn", allowedCidrs: ["192.0.2.0/24"] } } };
  expect(planSettings(ovn, observedState).nodes.size).toBe(5);
});

test("a private API is open to its subnet alone, and an extra rule to its CIDR", () => {
  const rules = [
    { protocol: "udp", ports: "5000-5010", from: ["192.0.2.0/24"] },
    { protocol: "icmp", from: ["0.0.0.0/0"], nodes: "minions" },
  ];
  const spec = buildSpec({ api: { public: false }, network: { rules }, addons: { ingress: false } });
  expect(listSecurityGroupRules(spec).flatMap(({ name, protocol }) => (protocol ? name : []))).toEqual([
    "control-plane-tcp-6443-from-10.0.0.0_24",
    "base-udp-5000-5010-from-192.0.2.0_24",
    "minion-icmp-from-0.0.0.0_0",
  ]);
});

test("a long metadata value is split at Nova's limit, and read whole", () => {
  const value = "abc".repeat(200);
  const metadata = splitMetadataValue("key", value);
  expect(Object.values(metadata).map(({ length }) => length)).toEqual([255, 255, 90]);
  expect(readMetadataValue({ metadata }, "key")).toBe(value);
});

test("the limit on a group's members is validated for the largest group that grows", () => {
  const settings = buildPoolSettings({ count: 11, serverGroup: "soft-anti-affinity" });
  const quotas = { "server group members": { limit: 10, used: 0 } };
  expect(listErrorKeys(settings, buildEmptyState({ quotas }))).toEqual(["The project's quota of server group members"]);
  const observedState = buildLiveState(settings);
  observedState.cloud.quotas = quotas;
  expect(getChanges(planSettings(settings, observedState))).toEqual({});
});

describe("a local volume on Cinder", () => {
  const withVolume = (data, overrides) =>
    buildPoolSettings({
      localVolumes: { data: { path: "/mnt/data", sizeGiB: 5, cinder: true, ...data } },
      ...overrides,
    });
  const cinder = { types: [{ id: "t1", name: "fast" }], zones: ["a", "b"] };
  function buildBoundState() {
    const observedState = buildLiveState(withVolume(), buildEmptyState({ cinder, zones: ["a", "b"] }));
    observedState.cloud.volumes = [
      { id: "v1", nodeId: "web-0", path: "/mnt/data", sizeGiB: 5, type: "fast", zone: "a" },
    ];
    observedState.cluster.claims.set("v1", ["shop/database"]);
    return observedState;
  }

  test("does not block a roll, which is also how it grows", () => {
    expect(getChanges(planSettings(withVolume({}, { image: "ubuntu-24" }), buildBoundState()))).toEqual({
      "web-0": "roll",
    });
    const [settings, observedState] = [withVolume({ sizeGiB: 8 }), buildBoundState()];
    const plan = planSettings(settings, observedState);
    expect(plan.nodes.get("web-0").reason).toBe("disks changed");
    expect(countQuotaAdditions(buildSpec(settings), plan, observedState.cloud)).toMatchObject({
      volumes: 0,
      "GiB of volumes": 3,
    });
  });

  test.each([
    [withVolume({ sizeGiB: 4 }), "minionPools.web.localVolumes.data.sizeGiB"],
    [withVolume({ volumeType: "slow" }), "minionPools.web.localVolumes.data.volumeType"],
    [withVolume({}, { availabilityZones: ["b"] }), "minionPools.web.availabilityZones"],
    [withVolume({ path: "/mnt/other" }), "discardLocalData"],
    [withVolume({ cinder: false }), "discardLocalData"],
    [withVolume({}, { count: 0 }), "discardLocalData"],
  ])("rejects %j", (settings, key) => expect(listErrorKeys(settings, buildBoundState())).toEqual([key]));

  test("is deleted once discardLocalData names its node", () => {
    const observedState = buildBoundState();
    const plan = planSettings(
      { ...buildPoolSettings({}), discardLocalData: [findServer(observedState, "web-0").name] },
      observedState,
    );
    expect(plan.removedVolumes.map(({ id }) => id)).toEqual(["v1"]);
  });

  test("needs Cinder", () => expect(listErrorKeys(withVolume())).toEqual(["minionPools.web.localVolumes.data"]));
});
