import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { buildDownloadsFile } from "../../components/cloud-init/downloads.ts";
import { buildParts } from "../../components/cloud-init/parts.ts";
import { buildSampleNode } from "../../components/cloud-init/sample.ts";
import { readBootReport } from "../../components/contracts/boot-report.ts";
import { getNodeSpec } from "../../components/spec/node-specs.ts";
import { createBootShell } from "./support/boot.ts";
import { startHttpServer } from "./support/machine.ts";
import { buildSpec } from "./support/settings.ts";

describe("a boot report", () => {
  test("shows the running steps, and completion", async () => {
    const shell = createBootShell();
    await shell.run("run_step one true; log_console 'start two' 'start three'");
    expect(shell.report()).toMatchObject({ state: "booting", running: ["two", "three"] });
    await shell.run("log_console 'end two' 'end three' done");
    expect(shell.report()).toMatchObject({ state: "done", running: [] });
  });

  test("names the step that failed first, with its last lines", async () => {
    const shell = createBootShell();
    const { status } = await shell.run(`
      trap 'log_console "failed boot"' EXIT
      work() { seq 100; printf 'progress\\rit broke\\0\\n' >&2; false; echo went on; }
      run_step work work`);
    const { step, lines } = shell.report().failure;
    expect([status, step, lines.length, lines.slice(-3)]).toEqual([1, "work", 12, ["100", "progress", "it broke"]]);
  });

  test("reports a step that fails with no output", async () => {
    const shell = createBootShell();
    await shell.run("run_step quiet false");
    expect(shell.report().failure.step).toBe("quiet");
  });

  test("contains no token or password, in any encoding", async () => {
    const password = "hunter*2[&]\\";
    const [http, files] = [`http://me:${encodeURIComponent(password)}@proxy:3128`, "https://hunter3@mirror"];
    const spec = buildSpec({ proxy: { http }, mirrors: { files } });
    const node = { ...buildSampleNode(spec, getNodeSpec(spec, "default", 0)), token: "abcdef.hunter4hunter4hu" };
    const { write_files } = parse(buildParts(node).find(({ name }) => name === "install.yaml").content);
    const shell = createBootShell();
    await shell.run(`${write_files[0].content} leak() { echo "$LEAK"; false; }; run_step leak leak`, {
      LEAK: [spec.proxy.http, password, files, node.token].join(" "),
    });
    expect(shell.report().failure.lines).toEqual(["http://me:***@proxy:3128 *** https://***@mirror abcdef.***"]);
  });

  test("is parsed from a console log with unrelated output", () => {
    const key = "A".repeat(124);
    const output = [
      "[    1.2] Linux version 6.12\r",
      "dev-node-1 login: openstack-k8s: start join\r",
      `openstack-k8s: key ${key}\r`,
      "openstack-k8s: key BBBB[   9.1] eth0: link up\r",
      "openstack-k8s: log join openstack-k8s: done\r",
    ].join("\n");
    expect(readBootReport(output)).toMatchObject({ state: "booting", running: ["join"], key });
    expect(readBootReport("Kernel panic\n")).toEqual({
      state: "silent",
      steps: [],
      running: [],
      tail: ["Kernel panic"],
    });
  });
});

describe("a download", () => {
  const BINARY = "#!/bin/sh\necho runc\n";
  const CHECKSUM = createHash("sha256").update(BINARY).digest("hex");
  const OTHER_CHECKSUM = "0".repeat(64);
  const SIGNED_CHECKSUMS = `-----BEGIN PGP SIGNED MESSAGE-----
Hash: SHA256

${OTHER_CHECKSUM}  runc.arm64
${CHECKSUM}  runc.amd64
-----BEGIN PGP SIGNATURE-----

${"iQJE".repeat(16)}
=AbCd
-----END PGP SIGNATURE-----
`;

  async function runDownload(published, sha256) {
    const { url, requests } = await startHttpServer(({ path }, response) => {
      response.end(path.endsWith(".sha256sum") ? published : BINARY);
    });
    const spec = buildSpec({ mirrors: { files: url }, software: { runc: { version: "1.3.0", sha256 } } });
    const shell = createBootShell();
    writeFileSync(`${shell.directory}/downloads`, buildDownloadsFile(spec, getNodeSpec(spec, "default", 0)).content);
    writeFileSync(`${shell.directory}/proxy.env`, "");
    await shell.run("run_step runc download runc");
    const content = readFileSync(`${shell.directory}/runc`, "utf8");
    return { failure: shell.report().failure, content, paths: requests.map(({ path }) => path) };
  }

  test("comes from the mirror, and needs no other file when its checksum is given", async () => {
    const paths = ["/github.com/opencontainers/runc/releases/download/v1.3.0/runc.amd64"];
    expect(await runDownload(OTHER_CHECKSUM, CHECKSUM)).toEqual({ failure: undefined, content: BINARY, paths });
  });

  test.each([
    ["a bare checksum", CHECKSUM],
    ["sha256sum's line", `${CHECKSUM}  runc.amd64\n`],
    ["a signed list, as runc publishes it", SIGNED_CHECKSUMS],
  ])("is verified against %s", async (_, published) => {
    expect((await runDownload(published)).failure).toBeUndefined();
  });

  test.each([
    ["the given one", CHECKSUM, OTHER_CHECKSUM],
    ["the published one", OTHER_CHECKSUM, undefined],
    ["a list that lacks it", `${CHECKSUM}  runc.arm64\n`, undefined],
  ])("fails its step if its checksum is not %s", async (_, published, sha256) => {
    expect((await runDownload(published, sha256)).failure.lines.join()).toContain(`The checksum is ${CHECKSUM}, not`);
  });
});

describe("a minion's join", () => {
  async function runJoin(kubeadm) {
    const shell = createBootShell();
    const { status } = await shell.run(`kubeadm() { echo >> "$RUN/tries"; ${kubeadm}; }; run_step join join_minion`);
    return [status, readFileSync(`${shell.directory}/tries`, "utf8").length];
  }

  test("is retried after a failed call, without the first attempt's files", async () => {
    const failOnce = `mkdir -p "$RUN/pki"; [[ $(wc -l < "$RUN/tries") == 2 && ! -e $RUN/pki/ca.crt ]] || ! touch "$RUN/pki/ca.crt"`;
    expect(await runJoin(failOnce)).toEqual([0, 2]);
  });

  test("fails at the third attempt", async () => expect(await runJoin("false")).toEqual([1, 3]));

  test("is not repeated once the kubelet has started", async () =>
    expect(await runJoin('touch "$RUN/config.yaml"; false')).toEqual([1, 1]));
});

test("a joining control plane defers a static pod until its dependency exists", async () => {
  const { stdout } = await createBootShell().run(`
    mkdir "$MANIFESTS"; cd "$MANIFESTS"
    defer_static_pod kube-apiserver test -e etcd.yaml &
    echo manifest > kube-apiserver.yaml
    until [[ -e .kube-apiserver ]]; do sleep 0.05; done
    ls; touch etcd.yaml; wait; cat kube-apiserver.yaml`);
  expect(stdout).toBe("manifest\n");
});
