import { expect, test } from "vitest";
import { expectConsistent, readConsoleLog } from "./support/cloud.ts";
import { get, kubectl, onServer } from "./support/commands.ts";
import { listServerIds, selectStack, tryPulumi, up } from "./support/stack.ts";

const formatConfig = (config) => `#cloud-config\n${JSON.stringify(config)}`;
const withParts = (...cloudInit) => ({ minionPools: { custom: { count: 1, cloudInit } } });
const recordBoot = (label) => `echo ${label} $(cat /proc/sys/kernel/random/boot_id) >> /var/lib/boots`;

test("a failing part fails the boot before the join, with its index and last lines", async () => {
  await selectStack();
  const { code, output } = await tryPulumi("up", withParts("#!/bin/sh", "#!/bin/sh\necho no driver found\nexit 1"));
  expect(code).not.toBe(0);
  expect(output).toMatch(/dev-node-\w{8} failed at the boot step cloudInit\[1\]:\s+no driver found/);
  expect(await kubectl("get", "nodes", "-o", "name", "-l", "openstack-k8s.io/pool=custom")).toBe("");
});

test("parts reboot before the join, and set users and kubelet flags", async () => {
  const stack = await up(
    withParts(
      formatConfig({
        merge_how: "dict(replace)+list()+str()",
        users: ["default", { name: "monitor" }],
        write_files: [{ path: "/etc/default/kubelet", content: "KUBELET_EXTRA_ARGS=--max-pods=200" }],
        bootcmd: ["touch /run/bootcmd"],
        runcmd: [recordBoot("runcmd"), "reboot"],
        power_state: { mode: "reboot", condition: "grep -q script /var/lib/boots" },
      }),
      `#!/bin/sh\n${recordBoot("script")}`,
    ),
  );
  const { name, serverId } = stack.nodes.find(({ pool }) => pool === "custom");
  const boots = (await onServer(name, `${recordBoot("joined")}; cat /var/lib/boots`)).split(/\s/);
  expect(boots.filter((_, index) => index % 2 === 0)).toEqual(["runcmd", "script", "joined"]);
  expect(new Set(boots.filter((_, index) => index % 2 === 1)).size).toBe(3);
  expect(readConsoleLog(serverId).match(/openstack-k8s: start join/g)).toHaveLength(1);
  expect(await onServer(name, "id -un monitor; ls /run/bootcmd")).toBe("monitor\n/run/bootcmd");
  expect((await get("node", name)).status.capacity.pods).toBe("200");
  await expectConsistent(stack);
});

test("a Node that registers again serves its new pod CIDR, and a plain kubelet restart keeps the CNI file", async () => {
  const { items } = await get("nodes", "-l", "openstack-k8s.io/pool=custom");
  const { name } = items[0].metadata;
  const cniFile = "/etc/cni/net.d/10-containerd-net.conflist";
  const readInode = () => onServer(name, `stat --format '%i %y' ${cniFile}`);
  const inode = await readInode();
  await onServer(name, "systemctl restart kubelet");
  expect(await readInode()).toBe(inode);

  await onServer(name, "systemctl stop kubelet");
  await kubectl("delete", "node", name);
  await onServer(name, "systemctl start kubelet");
  await expect.poll(async () => (await get("node", name)).spec.podCIDR).toBeDefined();
  const { podCIDR } = (await get("node", name)).spec;
  await expect.poll(() => onServer(name, `cat ${cniFile}`)).toContain(`"${podCIDR}"`);
  expect(await readInode()).not.toBe(inode);
});

test("the pool is removed again", async () => {
  const stack = await up();
  expect(listServerIds(stack)).toHaveLength(5);
  await expectConsistent(stack);
});
