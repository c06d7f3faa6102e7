import { describe, expect, test } from "vitest";
import { readScript } from "../../components/cloud-init/files.ts";
import { buildParts } from "../../components/cloud-init/parts.ts";
import { buildNode, createNodeRoot, findNodeFile, listNodeFiles } from "./support/node-files.ts";
import { buildPoolSettings } from "./support/settings.ts";

const SCRIPTS_DIRECTORY = "/var/lib/cloud/instance/scripts";
const OUTPUT_LOG = "/var/log/cloud-init-output.log";
const PENDING_FILE = "/var/lib/openstack-k8s/boot-pending";
const FINISHED_LINE = "Cloud-init v. 25.1.4 finished at Fri, 08 Jan 2027 13:00:00 +0000.\n";
const formatConfig = (config) => `#cloud-config\n${JSON.stringify(config)}`;

/** Leaves the files as cloud-init does, and runs the project's script. `boot` is one start of the boot unit. */
async function startNode(cloudInit, runcmd) {
  const node = buildNode(buildPoolSettings({ cloudInit }));
  const root = createNodeRoot(node);
  for (const { name, type, content } of buildParts(node)) {
    if (type === "text/x-shellscript") root.write(`${SCRIPTS_DIRECTORY}/${name}`, content);
  }
  if (runcmd) root.write(`${SCRIPTS_DIRECTORY}/runcmd`, `#!/bin/sh\n${runcmd.join("\n")}\n`);
  root.write("/usr/local/lib/openstack-k8s/install.sh", "install_all() { echo install >> /var/trace; }");
  root.write(
    "/usr/local/lib/openstack-k8s/join.sh",
    "await_token() { :; }; join_minion() { echo join >> /var/trace; }; chmod() { :; }",
  );
  root.write("/boot.sh", readScript("boot.sh").replace(/^(export PATH|ARCH)=.*/gm, ""));
  for (const name of ["reboot", "shutdown"]) root.fakeCommand(name, "touch /var/rebooting");
  root.fakeCommand("systemctl", '[ "$1" != list-jobs ] || [ ! -e /var/rebooting ] || echo 7 shutdown.target start');
  expect(await root.run(`${SCRIPTS_DIRECTORY}/00-boot.sh`)).toMatchObject({ status: 0, stderr: "" });
  const boot = () => root.run(`rm -f /var/rebooting; export BOOT_PID=$$; exec /var/../boot.sh`);
  return { ...root, boot, readTrace: () => root.read("/var/trace")?.trim().split("\n") ?? [] };
}

test("a node with no part of the user's boots directly from cloud-init", () => {
  const node = buildNode();
  expect(buildParts(node).at(-1)).toMatchObject({ name: "z-boot.sh", content: readScript("boot.sh") });
  expect(listNodeFiles(node).filter(({ path }) => /user-|boot\.service/.test(path))).toEqual([]);
});

describe("a user's script", () => {
  test("runs in the boot unit, after runcmd and before the installation", async () => {
    const runcmd = ["echo runcmd >> /var/trace"];
    const node = await startNode(["#!/bin/sh\necho script >> /var/trace", formatConfig({ runcmd })], runcmd);
    expect([node.read(`${SCRIPTS_DIRECTORY}/user-000`), node.read(`${SCRIPTS_DIRECTORY}/runcmd`)]).toEqual([
      undefined,
      undefined,
    ]);
    expect(node.read("/var/commands")).toContain("systemctl --no-block start openstack-k8s-boot.service");
    await node.boot();
    expect(node.readTrace()).toEqual(["runcmd", "script", "install", "join"]);
    expect(node.readReport()).toMatchObject({ state: "done", running: [] });
    expect(node.read(PENDING_FILE)).toBeUndefined();
  });

  test("that fails stops the boot permanently, with its index and last lines", async () => {
    const node = await startNode([
      "#!/bin/sh",
      "#!/bin/sh\necho no driver >&2; exit 1",
      "#!/bin/sh\necho x > /var/trace",
    ]);
    expect((await node.boot()).status).toBe(1);
    expect(node.readReport().failure).toEqual({ step: "cloudInit[1]", lines: ["no driver"] });
    expect([node.readTrace(), node.read(PENDING_FILE)]).toEqual([[], undefined]);
  });

  test("in runcmd is not hidden by the next part's runcmd", async () => {
    const cloudInit = [formatConfig({ runcmd: ["false"] }), formatConfig({ runcmd: ["true"] })];
    const node = await startNode(cloudInit, ["false", "#openstack-k8s-next-part", "true"]);
    await node.boot();
    expect(node.readReport().failure.step).toBe("cloudInit[0].runcmd");
  });

  test("leaves the runcmd of the image or the cloud to cloud-init", async () => {
    expect((await startNode(["#!/bin/sh"], ["true"])).read(`${SCRIPTS_DIRECTORY}/runcmd`)).toBe("#!/bin/sh\ntrue\n");
  });
});

describe("a reboot", () => {
  const NEXT_SCRIPT = "#!/bin/sh\necho next >> /var/trace";

  test.each([
    ["reboot", "reboot"],
    ["the SIGTERM of a shutdown", 'kill -TERM "$BOOT_PID"'],
    ["a scheduled shutdown", "mkdir -p /run/systemd/shutdown; touch /run/systemd/shutdown/scheduled"],
  ])("after %s lets the part finish, and resumes with the next", async (_, command) => {
    const runcmd = [command, "echo first >> /var/trace"];
    const node = await startNode([formatConfig({ runcmd }), NEXT_SCRIPT], runcmd);
    expect((await node.boot()).status).toBe(0);
    expect([node.readTrace(), node.readReport().running, node.read(PENDING_FILE)]).toEqual([["first"], ["reboot"], ""]);
    await node.run("rm -f /run/systemd/shutdown/scheduled");
    await node.boot();
    expect(node.readTrace()).toEqual(["first", "next", "install", "join"]);
    expect(node.readReport()).toMatchObject({ state: "done", running: [] });
  });

  test.each([
    [{}, "shutdown -r now"],
    [{ delay: "+2", condition: "grep -q 'next' /var/trace" }, "shutdown -r +2"],
    [{ condition: ["test", "a b", "=", "a b"] }, "shutdown -r now"],
    [{ condition: "exit 1" }, undefined],
    [{ condition: false }, undefined],
  ])("by power_state %j comes after the scripts and before the join", async (state, expected) => {
    const node = await startNode([formatConfig({ power_state: { mode: "reboot", ...state } }), NEXT_SCRIPT]);
    await node.boot();
    expect(/^shutdown .*/m.exec(node.read("/var/commands"))?.[0]).toBe(expected);
    expect(node.readTrace()).toEqual(expected ? ["next"] : ["next", "install", "join"]);
  });
});

describe("an error of cloud-init", () => {
  const formatFailure = (module) => `log_util.py[WARNING]: Running module ${module} (<module 'cc'>) failed\n`;
  const PARTS = [
    formatConfig({ bootcmd: ["a"], packages: ["nope"] }),
    "#cloud-boothook\n#!/bin/sh\nfalse",
    formatConfig({ bootcmd: ["b"], write_files: [{ path: "/srv/a", owner: "nobody-yet" }] }),
  ];

  test.each([
    [formatFailure("package-update-upgrade-install"), "cloudInit[0].packages"],
    ["Failure when attempting to install packages: ['nope']\n", "cloudInit[0].packages"],
    [formatFailure("write_files"), "cloudInit[2].write_files"],
    [formatFailure("bootcmd"), "cloudInit[0,2].bootcmd"],
    ["The bootcmd list 0 failed\n", "cloudInit[0].bootcmd"],
    ["Boothooks script boothooks/user-001 execution error\n", "cloudInit[1]"],
    ["Failed at merging in cloud config part from user-002: empty cloud config\n", "cloudInit[2]"],
  ])("%j fails the step %s, with the lines before it", async (line, step) => {
    const node = await startNode(PARTS);
    node.write(OUTPUT_LOG, `the cause\n${line}later output\n${FINISHED_LINE}`);
    await node.boot();
    expect(node.readReport().failure).toEqual({ step, lines: ["the cause", line.trim()] });
    expect(node.readTrace()).toEqual([]);
  });

  test("is found in the status if the output is redirected", async () => {
    const node = await startNode(PARTS);
    node.write(
      "/var/lib/cloud/data/status.json",
      JSON.stringify(["('write-files', OSError('Unknown user'))"], null, 1),
    );
    await node.boot();
    expect(node.readReport().failure.lines.join()).toContain("Unknown user");
  });

  test("does not count in a module that no part configures, or in the run that built the image", async () => {
    const node = await startNode(PARTS);
    node.write(OUTPUT_LOG, formatFailure("bootcmd") + FINISHED_LINE + formatFailure("ntp") + FINISHED_LINE);
    await node.boot();
    expect(node.readTrace()).toEqual(["install", "join"]);
  });
});

describe("a mount of the user's", () => {
  const cloudInit = [
    formatConfig({
      mounts: [
        ["LABEL=etcd", "/var/lib/etcd"],
        ["LABEL=pods", "/var/lib/kubelet"],
      ],
    }),
  ];
  const registryCredentials = { "registry.example": { username: "me", password: "secret" } };
  const buildControlPlane = () => buildNode({ controlPlane: { cloudInit }, registryCredentials }, "control-plane");

  test("leaves etcd an empty directory, and hides no registry credentials", async () => {
    const root = createNodeRoot(buildControlPlane());
    const result = await root.run(`mkdir -p /var/lib/etcd/lost+found; CONFIG=/etc/openstack-k8s
      . /usr/local/lib/openstack-k8s/install.sh; prepare_data_directories; ls -A /var/lib/etcd`);
    expect(result).toMatchObject({ status: 0, stdout: "" });
    expect(root.read("/var/lib/kubelet/config.json")).toContain("registry.example");
  });

  test("precedes the kubelet at every boot", () => {
    const dropIn = findNodeFile(buildControlPlane(), "kubelet.service.d/user-mounts.conf");
    expect(dropIn).toContain("RequiresMountsFor=/var/lib/etcd\n");
  });
});

test("the kubelet takes KUBELET_EXTRA_ARGS from /etc/default/kubelet, after kubeadm's flags", () => {
  const unit = findNodeFile(buildNode(), "/kubelet.service");
  expect(unit).toContain(
    "EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\nEnvironmentFile=-/etc/default/kubelet\n",
  );
  expect(unit).toMatch(/^ExecStart=.* \$KUBELET_KUBEADM_ARGS \$KUBELET_EXTRA_ARGS$/m);
});
