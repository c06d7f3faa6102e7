/** The boot scripts on images and archives that differ from the lab's. */
import { hash } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { readScript } from "../../components/cloud-init/files.ts";
import { createBootShell } from "./support/boot.ts";
import { createTempDirectory, runCommand, startHttpServer } from "./support/machine.ts";
import { buildNode, createNodeRoot, findNodeFile, listNodeFiles } from "./support/node-files.ts";
import { buildPoolSettings } from "./support/settings.ts";

const LIB_DIRECTORY = "/usr/local/lib/openstack-k8s";

test("a boot continues, and reports on stderr, if the console cannot be written", async () => {
  const shell = createBootShell();
  mkdirSync(`${shell.directory}/console`);
  const { status, stdout, stderr } = await shell.run("run_step one true; echo continued");
  expect([status, stdout]).toEqual([0, "continued\n"]);
  expect(stderr).toBe("\nopenstack-k8s: start one\n\nopenstack-k8s: end one\n");
});

test("an image with no dpkg is reported, with the setting to change", async () => {
  const root = createNodeRoot(buildNode());
  root.write(`${LIB_DIRECTORY}/install.sh`, `${readScript("install.sh")}\ninstall_all() { exit 0; }`);
  root.write("/var/boot.sh", readScript("boot.sh").replace(/^export PATH=.*/m, ""));
  root.fakeCommand("dpkg", "exit 127");
  expect((await root.run("/var/boot.sh")).status).toBe(1);
  expect(root.readReport().failure).toEqual({ step: "check-image", lines: [expect.stringContaining("Set image to")] });
});

test("systemd-networkd keeps the addresses of each configured interface when it restarts", async () => {
  const root = createNodeRoot(buildNode());
  root.write("/run/systemd/network/10-netplan-ens3.network", "");
  root.write("/etc/systemd/network/10-cloud-init-eth0.network", "");
  for (const name of ["modprobe", "sysctl", "sed", "swapoff"]) root.fakeCommand(name);
  root.fakeCommand("systemctl", '[ "$1" != try-restart ] || grep -r "" /etc/systemd/network');
  const { stdout, stderr } = await root.run(
    `CONFIG=/etc/openstack-k8s VOLUME_PATHS=(); . ${LIB_DIRECTORY}/install.sh; prepare_system`,
  );
  expect(stdout.match(/[^/]+\/kubernetes\.conf:Keep.*/g)?.toSorted(), stderr).toEqual([
    "10-cloud-init-eth0.network.d/kubernetes.conf:KeepConfiguration=yes",
    "10-netplan-ens3.network.d/kubernetes.conf:KeepConfiguration=yes",
  ]);
});

describe.runIf(existsSync("/usr/bin/apt-get"))("apt-get update", () => {
  const PACKAGES = "Package: keepalived\nVersion: 1\nArchitecture: all\nFilename: keepalived.deb\nSize: 1\n";
  const formatIndexEntry = (path) => ` ${hash("sha256", PACKAGES)} ${PACKAGES.length} main/${path}\n`;
  const RELEASE = `Suite: trixie\nDate: Thu, 01 Jan 2026 00:00:00 UTC\nArchitectures: amd64\nComponents: main\nSHA256:\n${formatIndexEntry("binary-amd64/Packages")}${formatIndexEntry("source/Sources")}`;
  const BINARY_ONLY = { "/dists/trixie/Release": RELEASE, "/dists/trixie/main/binary-amd64/Packages": PACKAGES };

  /** Runs the boot's update with apt's directories in a temp directory, and the sources that cloud-init writes. */
  async function runAptUpdate(files) {
    const { url } = await startHttpServer(
      ({ path }, response) => void response.writeHead(files[path] ? 200 : 404).end(files[path]),
    );
    const directory = createTempDirectory();
    for (const path of ["etc/apt", "var/lib/apt/lists/partial", "var/cache/apt/archives/partial"]) {
      mkdirSync(`${directory}/${path}`, { recursive: true });
    }
    const sources = ["trixie", "trixie-updates", "trixie-backports", "trixie-security"].flatMap((suite) =>
      ["deb", "deb-src"].map(
        (type) => `${type} [${suite === "trixie" ? "trusted=yes " : ""}arch=amd64] ${url} ${suite} main\n`,
      ),
    );
    writeFileSync(`${directory}/etc/apt/sources.list`, sources.join(""));
    writeFileSync(`${directory}/status`, "");
    writeFileSync(
      `${directory}/apt.conf`,
      `Dir "${directory}"; Dir::State::status "${directory}/status"; APT::Architecture amd64;`,
    );
    writeFileSync(`${directory}/apt-wrapper.sh`, readScript("apt-wrapper.sh"), { mode: 0o700 });
    const env = { APT_CONFIG: `${directory}/apt.conf`, LIB: directory };
    const shell = createBootShell();
    writeFileSync(`${shell.directory}/proxy.env`, "");
    const result = await shell.run("sleep() { :; }; pgrep() { false; }; apt_get update --error-on=any", env);
    return { ...result, packages: (await runCommand("apt-cache", ["pkgnames"], { env })).stdout };
  }

  test("succeeds with a mirror that has one suite and no source packages", async () => {
    expect(await runAptUpdate(BINARY_ONLY)).toMatchObject({ status: 0, packages: "keepalived\n" });
  });

  test.each([
    ["no suite", {}, /^E: .* does not have a Release file/m],
    ["a suite with no package index", { "/dists/trixie/Release": RELEASE }, /^Err:.* Packages$/m],
  ])("fails with a mirror that has %s", async (_, files, message) => {
    expect(await runAptUpdate(files)).toMatchObject({ status: 1, stdout: expect.stringMatching(message) });
  });
});

test("cloud-init installs the packages of a user's part through the same wrapper", () => {
  const node = buildNode(buildPoolSettings({ cloudInit: ["#cloud-config\npackages: [htop]"] }));
  const { enabled, command } = parse(findNodeFile(node, "cloud.cfg.d/90-openstack-k8s.cfg")).system_info
    .apt_get_wrapper;
  const wrapper = listNodeFiles(node).find(({ path }) => path === command[0]);
  expect([enabled, wrapper.content, wrapper.permissions]).toEqual([true, readScript("apt-wrapper.sh"), "0755"]);
});
