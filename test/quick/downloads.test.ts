import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import semver from "semver";
import { describe, expect, test } from "vitest";
import { listDownloadFiles, listImages, listPackages } from "../../cli/download-list.ts";
import { buildMimeArchive } from "../../components/cloud-init/archive.ts";
import { buildParts } from "../../components/cloud-init/parts.ts";
import { buildSampleNode } from "../../components/cloud-init/sample.ts";
import { listNodeSpecs } from "../../components/spec/node-specs.ts";
import { ARCHITECTURES } from "../../components/spec/upstream.ts";
import { createTempDirectory, runCommand } from "./support/machine.ts";
import { buildPoolSettings, buildSpec, REQUIRED_SETTINGS } from "./support/settings.ts";

const renderAllUserData = (spec) =>
  listNodeSpecs(spec)
    .map((nodeSpec) => buildMimeArchive(buildParts(buildSampleNode(spec, nodeSpec))))
    .join("\n");

/** Each addon that the schema has, enabled, so that a new one is covered with no edit here. */
const EVERY_ADDON = {
  ...Object.fromEntries(
    Object.entries(buildSpec().addons).flatMap(([name, addon]) => (addon?.enabled === false ? [[name, true]] : [])),
  ),
  cloudCredential: { id: "id", secret: "secret" },
  monitoring: { prometheus: true },
  // Its default is the ingress's, which would hide it.
  gateway: { enabled: false, image: "registry.example/gateway:1" },
  loadBalancers: { image: "registry.example/balancer:1" },
  kubepush: { image: "registry.example/kubepush:1" },
};

describe("the list of downloads", () => {
  // The two exclude each other.
  test.each(["cloudController", "loadBalancers"])(
    "has exactly the images that are rendered, with all but %s",
    async (disabledAddon) => {
      const settings = { addons: { ...EVERY_ADDON, [disabledAddon]: false } };
      const args = ["test/quick/support/mock-stack-with.ts", JSON.stringify(settings)];
      const { status, stdout, stderr } = await runCommand(process.execPath, args);
      expect(status, stderr).toBe(0);
      const objects = JSON.parse(stdout.split("\n").at(-1)).first.resources.filter(({ type }) =>
        /^kubernetes:/.test(type),
      );
      // The load balancers' pod is JSON in a ConfigMap.
      const inAddons = JSON.stringify(objects).matchAll(/"image\\*":\\*"([^"\\]+)/g);
      const inUserData = renderAllUserData(buildSpec(settings)).matchAll(
        /[ =('"]([a-z\d.]+\.[a-z]+\/[\w./-]+:\w[\w.-]*)/g,
      );
      const used = new Set([...inAddons, ...inUserData].map(([, image]) => image));
      const kubeadmImages = ["apiserver", "controller-manager", "scheduler"].map(
        (n) => `registry.k8s.io/kube-${n}:v1.34.3`,
      );
      expect(listImages(buildSpec(settings))).toEqual([...used, ...kubeadmImages].sort());
    },
  );

  test("omits what is disabled", () => {
    const spec = buildSpec({ network: { cni: "none" }, addons: { kubeProxy: false, ingress: false } });
    expect(listImages(spec).join()).not.toMatch(/traefik|kube-proxy|network-policies|headlamp|prometheus/);
    expect(JSON.stringify(listDownloadFiles(spec, ARCHITECTURES))).not.toContain("gateway-api");
  });

  test("has each file that a node requests from its mirror, and the CRDs", () => {
    const spec = buildSpec({
      mirrors: { files: "https://user:word@mirror.example" },
      software: { runc: { version: "1.3.0" } },
      controlPlane: { controllerManager: { packaging: "native" } },
    });
    const requestedUrls = [...renderAllUserData(spec).matchAll(/@mirror\.example\/(\S+)/g)].map(
      ([, path]) => `https://${path}`,
    );
    const urls = listDownloadFiles(spec, ARCHITECTURES).map(({ url }) => url);
    expect(urls.toSorted()).toEqual([...new Set(requestedUrls), spec.addons.ingress.gatewayApi.url].sort());
    expect(JSON.stringify(listDownloadFiles(spec, ["arm64"]))).not.toContain("amd64");
  });

  test("has the nodes' packages, and those of users' parts", () => {
    const cloudInit = ["#cloud-config\npackages: [htop, [jq, '1.7'], { apt: [curl] }, { snap: [lxd] }]", "#!/bin/sh"];
    expect(listPackages(buildSpec(buildPoolSettings({ cloudInit })))).toEqual([
      "curl",
      "htop",
      "iptables",
      "jq=1.7",
      "keepalived",
    ]);
  });

  test("has the checksum files in place of the pinned checksums, with mirrors.checksums: mirror", () => {
    const files = listDownloadFiles(buildSpec({ mirrors: { files: "https://mirror.example", checksums: "mirror" } }), [
      "amd64",
    ]);
    const directory = "https://github.com/opencontainers/runc/releases/download/v1.5.4";
    expect(files.filter(({ url }) => url.includes("/runc/"))).toEqual([
      { url: `${directory}/runc.amd64` },
      { url: `${directory}/runc.sha256sum` },
    ]);
  });

  test("is rejected where it would depend on a secret", async () => {
    const path = join(createTempDirectory(), "Pulumi.dev.yaml");
    writeFileSync(path, JSON.stringify({ config: { ...REQUIRED_SETTINGS, kubernetesVersion: { secure: "v1:AAAA" } } }));
    const { status, stdout, stderr } = await runCommand(process.execPath, ["cli/main.ts", "downloads", path]);
    expect([status, stdout, stderr]).toEqual([1, "", expect.stringContaining("depends on kubernetesVersion")]);
  });
});

test("the plugins include the OpenStack SDK's own version, which the engine installs too", async () => {
  const { stdout } = await runCommand(process.execPath, [
    "cli/main.ts",
    "downloads",
    "Pulumi.dev.yaml",
    "--only",
    "plugin",
  ]);
  const sdk = JSON.parse(readFileSync("node_modules/@pulumi/openstack/package.json", "utf8"));
  expect(stdout.match(/^openstack .*/gm)).toEqual([`openstack ${semver.clean(sdk.version)}`, "openstack 5.7.0"]);
});
