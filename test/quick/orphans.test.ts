import { expect, test } from "vitest";
import { OpenStack } from "../../components/clients/openstack/client.ts";
import { getResourceDescription } from "../../components/contracts/identifiers.ts";
import { deleteOrphanedResources } from "../../components/operations/orphans.ts";
import { startHttpServer } from "./support/machine.ts";

const description = getResourceDescription("ours");

/** Returns the mutating requests that garbage collection sends to a cloud with these collections, by path. */
async function collectOrphans(collections, creating, recorded = []) {
  const changes = [];
  const { url } = await startHttpServer(({ method, path }) => {
    if (method !== "GET") return { changed: changes.push(`${method} ${path}`) };
    const key = path.replace("/detail", "").split("/").at(-1);
    if (path in collections) return { [key]: collections[path] };
    const volume = collections["/volumes/detail"]?.find(({ id }) => id === key);
    return volume ? { volume } : [404, {}];
  });
  const cloud = new OpenStack({ token: "t", endpoints: { network: url, volume: url, loadBalancer: url }, tls: {} });
  await Array.fromAsync(
    deleteOrphanedResources(cloud, "ours", {
      recorded: recorded.map((id) => ({ id })),
      creating: creating.map(([kind, inputs]) => ({ type: `openstack:module/kind:${kind}`, inputs })),
      time: "2027-01-02T12:00:00Z",
    }),
  );
  return changes;
}

test("of the volumes, only the one just requested is deleted: never one that was kept for its data", async () => {
  const recentVolume = { description, status: "available", attachments: [], created_at: "2027-01-02T11:59:58.000000" };
  const volumes = [
    { ...recentVolume, id: "earlier", name: "a", created_at: "2027-01-02T11:55:00.000000" },
    { ...recentVolume, id: "stray", name: "a" },
    { ...recentVolume, id: "kept", name: "b", created_at: "2027-01-02T11:40:00.000000" },
    { ...recentVolume, id: "attached", name: "b", attachments: [{}] },
    { ...recentVolume, id: "recorded", name: "b" },
    { ...recentVolume, id: "theirs", name: "b", description: getResourceDescription("theirs") },
    { ...recentVolume, id: "not-asked-for", name: "c" },
  ];
  const creating = ["a", "b"].map((name) => ["Volume", { name }]);
  expect(await collectOrphans({ "/volumes/detail": volumes }, creating, ["recorded"])).toEqual([
    "DELETE /volumes/stray",
  ]);
});

test("a load balancer's children are deleted before it, and those of another are kept", async () => {
  const collections = {
    "/lbaas/loadbalancers": [{ id: "stray", description }, { id: "theirs" }],
    "/lbaas/listeners": [{ id: "stray", description }, { id: "recorded", description }, { id: "theirs" }],
    "/lbaas/pools": [
      { id: "recorded", description, healthmonitor_id: "stray" },
      { id: "stray", description },
      { id: "theirs", healthmonitor_id: "theirs" },
    ],
    "/lbaas/pools/recorded/members": [
      { id: "stray", address: "10.0.0.5" },
      { id: "added-by-the-user", address: "10.0.0.6" },
    ],
    "/lbaas/pools/theirs/members": [{ id: "theirs", address: "10.0.0.5" }],
  };
  const creating = [
    ...["LoadBalancer", "Listener", "Pool"].map((kind) => [kind]),
    ...["recorded", "theirs"].flatMap((poolId) => [
      ["Member", { poolId, address: "10.0.0.5" }],
      ["Monitor", { poolId }],
    ]),
  ];
  expect(await collectOrphans(collections, creating, ["recorded"])).toEqual(
    ["pools/recorded/members", "healthmonitors", "pools", "listeners", "loadbalancers"].map(
      (collection) => `DELETE /lbaas/${collection}/stray`,
    ),
  );
});

test.each([
  ["ours", "users", true],
  ["users", "ours", true],
  ["users", "users", false],
])("the interface from router %s to subnet %s is removed: %s", async (router, subnet, removed) => {
  const collections = { "/routers": [{ id: "router-ours" }], "/subnets": [{ id: "subnet-ours" }] };
  const inputs = { routerId: `router-${router}`, subnetId: `subnet-${subnet}` };
  expect(await collectOrphans(collections, [["RouterInterface", inputs]])).toEqual(
    removed ? [`PUT /routers/router-${router}/remove_router_interface`] : [],
  );
});
