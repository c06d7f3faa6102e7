import { writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { SOFTWARE } from "../../components/spec/upstream.ts";
import { expectConsistent, getClusterUid } from "./support/cloud.ts";
import { LAB_STATE, listResources, openstack } from "./support/commands.ts";
import { removeShop, runUnderLoad } from "./support/load.ts";
import { watchOutages } from "./support/outages.ts";
import { listControlPlanes, listMinions, listServerIds, pulumi, tryPulumi, up } from "./support/stack.ts";

let stack;

beforeAll(async () => {
  stack = await up();
});
afterAll(removeShop);

test("a bad setting stops the roll at the first node, and reverting it repairs the cluster", async () => {
  const before = stack;
  stack = await runUnderLoad(stack, async () => {
    const runc = { version: SOFTWARE.runc.pinned.version, sha256: "0".repeat(64) };
    const { code, output } = await tryPulumi("up", { software: { runc } });
    expect(code).not.toBe(0);
    expect(output).toMatch(/failed at the boot step download-runc:.*The checksum is \w{64}, not 0{64}/s);
    return up();
  });
  const replaced = before.nodes.filter(({ serverId }) => !listServerIds(stack).includes(serverId));
  expect(replaced).toMatchObject([{ pool: "control-plane", index: 0 }]);
  await expectConsistent(stack);
});

test("a node with older software is kept, and preview says how to roll it", async () => {
  const [{ name, serverId }] = listMinions(stack);
  const versions = JSON.stringify({ containerd: "2.3.4", runc: "1.4.3", cniPlugins: "1.9.1" });
  await openstack("server", "set", "--property", `openstack_k8s_software=${versions}`, serverId);
  expect(await pulumi("preview", {})).toMatch(
    new RegExp(`1 node runs older software than the defaults \\(containerd .*: ${name}\\. .*replaceNodes`),
  );
  expect(listServerIds(await up())).toEqual(listServerIds(stack));
});

test("a new image under the same name changes no server, and its id rolls them, one at a time", async () => {
  writeFileSync(`${LAB_STATE}/image.raw`, Buffer.alloc(1024));
  const upload = ["--file", `${LAB_STATE}/image.raw`, "--property", "os_shutdown_timeout=0", "-f", "value", "-c", "id"];
  const id = await openstack("image", "create", ...upload, "debian-13");
  try {
    expect(await pulumi("up", {}, "--expect-no-changes")).toContain(`set image to ${id}`);
    const [before, uid] = [stack, await getClusterUid()];
    const settings = { minionPools: { default: { image: id, flavor: "m1.medium" } } };
    expect(await pulumi("preview", settings)).toContain("2 nodes to roll, each drained first (flavor, image changed)");

    const stopWatch = watchOutages(stack);
    stack = await runUnderLoad(stack, () => up(settings));
    expect(await stopWatch()).toBe(1);
    expect(listServerIds(stack).filter((server) => listServerIds(before).includes(server))).toEqual(
      listControlPlanes(before).map(({ serverId }) => serverId),
    );
    const flavors = new Map((await listResources("server")).map(({ ID, Flavor }) => [ID, Flavor]));
    expect(listMinions(stack).map(({ serverId }) => flavors.get(serverId))).toEqual(["m1.medium", "m1.medium"]);
    expect(await getClusterUid()).toBe(uid);
    await expectConsistent(stack);

    await openstack("image", "delete", id);
    expect(await pulumi("up", settings, "--refresh")).not.toContain("older software");
    expect(listServerIds(await up(settings))).toEqual(listServerIds(stack));
    const { output } = await tryPulumi("preview", {
      minionPools: { default: { ...settings.minionPools.default, count: 3 } },
    });
    expect(output).toContain(`minionPools.default.image is "${id}". There is none.`);
  } finally {
    await openstack("image", "delete", id).catch(() => {});
  }
});
