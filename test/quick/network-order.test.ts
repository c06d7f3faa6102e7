import { beforeAll, describe, expect, test } from "vitest";
import { create } from "../../components/provider/handlers/virtual-ports.ts";
import { runCommand, startHttpServer } from "./support/machine.ts";
import { REQUIRED_SETTINGS } from "./support/settings.ts";

async function runMockStack(settings) {
  const args = ["test/quick/support/mock-stack-with.ts", JSON.stringify(settings)];
  const { status, stdout, stderr } = await runCommand(process.execPath, args);
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout.split("\n").at(-1));
}

const getKind = ({ type }) => type.split(":").at(-1);
const listResources = ({ resources }, ...kinds) => resources.filter((resource) => kinds.includes(getKind(resource)));
const getFingerprint = (result) => listResources(result, "VirtualPorts")[0].inputs.fingerprint;

let [vipStack, ovnStack] = [];

beforeAll(async () => {
  vipStack = await runMockStack({});
  ovnStack = await runMockStack({ api: { ...REQUIRED_SETTINGS.api, mode: "octavia", octavia: { provider: "ovn" } } });
}, 120_000);

describe("the VIPs' ports", () => {
  test("are updated after every port and server exists, and before the API is dialled", () => {
    const order = listResources(vipStack.first, "Port", "Instance", "VirtualPorts", "Founding").map(getKind);
    expect(order.slice(-2)).toEqual(["VirtualPorts", "Founding"]);
  });

  test("are updated with all of their parents", () => {
    expect(listResources(vipStack.first, "VirtualPorts")[0].inputs.run.value.ports).toEqual([
      {
        id: "Port-cluster-api",
        name: "dev-api",
        parentIds: [0, 1, 2].map((index) => `Port-cluster-control-plane-${index}`),
      },
      {
        id: "Port-cluster-ingress",
        name: "dev-ingress",
        parentIds: ["Port-cluster-default-0", "Port-cluster-default-1"],
      },
    ]);
  });

  test("are updated again only when the ports change", () => {
    expect(getFingerprint(vipStack.roll)).toBe(getFingerprint(vipStack.first));
    expect(getFingerprint(ovnStack.first)).not.toBe(getFingerprint(vipStack.first));
  });

  test("get an update that changes no attribute", async () => {
    const { url, requests } = await startHttpServer(() => ({}));
    await create(
      { clusterId: "c1" },
      { cloud: { token: "t", endpoints: { network: url } }, ports: [{ id: "p1", name: "dev-api" }] },
    );
    expect(requests).toMatchObject([{ method: "PUT", path: "/ports/p1", body: { port: { name: "dev-api" } } }]);
  });
});

describe("a member of the API's OVN load balancer", () => {
  test("is created after its port, and before the API is dialled", () => {
    const order = listResources(ovnStack.first, "Port", "Member", "Founding")
      .filter(({ name }) => /control-plane(-2(-api)?)?$/.test(name))
      .map(getKind);
    expect(order).toEqual(["Port", "Member", "Founding"]);
  });

  test("is replaced with its port, and deleted first since the address may be the same", () => {
    const member = listResources(ovnStack.first, "Member").find(({ name }) => name === "cluster-control-plane-2-api");
    expect(member.options).toMatchObject({
      replacementTrigger: "Port-cluster-control-plane-2",
      deleteBeforeReplace: true,
    });
  });
});

test("Octavia's resources are replaced after a failed creation, but no listener of a live cluster is", () => {
  const listKinds = ({ resources }) =>
    [
      ...new Set(resources.filter(({ options }) => options?.replaceOnChanges?.includes("#initerror")).map(getKind)),
    ].sort();
  expect(listKinds(ovnStack.first)).toEqual(["Listener", "LoadBalancer", "Member", "Monitor", "Pool"]);
  expect(listKinds(ovnStack.roll)).toEqual(["LoadBalancer", "Member", "Monitor", "Pool"]);
});

test.for([
  ["FloatingIp", "valueSpecs", { floating_network_id: "id-public" }],
  ["Instance", "forceDelete", true],
])("a new %s has %s %j, and an existing one stays as it is", ([kind, key, expected]) => {
  const [{ inputs, options }] = listResources(vipStack.first, kind);
  expect(inputs[key]).toEqual(expected);
  expect(options.ignoreChanges).toContain(key);
});

test("the flavor that a cloud gives the router does not replace it", () =>
  expect(listResources(vipStack.first, "Router")[0].options.ignoreChanges).toEqual(["flavorId"]));
