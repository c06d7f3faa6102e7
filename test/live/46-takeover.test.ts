// Lab extras: kubernetes-1.34 prometheus s3
/**
 * A cluster that release 0.1.0 created, from this repository's history, with every feature whose images the lab has.
 * `RECORD=NAME` also stores its stack for 12-releases.
 */
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createCa } from "../../components/pki/certificates.ts";
import { GATEWAY_API, IMAGES, SOFTWARE } from "../../components/spec/upstream.ts";
import { expectConsistent, expectEmptyProject, getClusterUid } from "./support/cloud.ts";
import { awaitSuccess, LAB_STATE, onServer, runCommand } from "./support/commands.ts";
import { runUnderLoad } from "./support/load.ts";
import { expectNoReplacement, recordRelease } from "./support/releases.ts";
import { BACKUP_SETTINGS, startS3 } from "./support/s3.ts";
import {
  destroy,
  listMinions,
  listServerIds,
  mergeSettings,
  readOutputs,
  runCli,
  startPulumi,
  up,
} from "./support/stack.ts";

const RELEASE_COMMIT = "a2f4477";
const DNS_NAME = "api.k8s.lab.example";
const HOSTS_FILE = `${LAB_STATE}/hosts/api`;
const checkout = mkdtempSync(`${LAB_STATE}/release-`);

/** That release needs every suite and source index that the image lists, and the lab's mirror has one suite. */
const TRIM_APT_SOURCES = `#!/bin/sh
sed -i '/^$/,$d; s/ deb-src//; s/^Suites:.*/Suites: trixie/' /etc/apt/sources.list.d/debian.sources`;

/** The lab's mirrors hold today's versions, not that release's defaults. */
const MIRRORED_VERSIONS = {
  kubernetesVersion: "1.34.3",
  software: Object.fromEntries(
    ["containerd", "runc", "cniPlugins"].map((name) => [name, { version: SOFTWARE[name].pinned.version }]),
  ),
  addons: {
    controllerImage: IMAGES.nodejs,
    dns: { image: IMAGES.coredns },
    networkPolicy: { image: IMAGES.networkPolicies },
    ingress: { image: IMAGES.traefik, gatewayApi: { url: GATEWAY_API.url } },
    gateway: { image: IMAGES.traefik },
    monitoring: { image: IMAGES.metricsServer },
  },
};

const FEATURES = {
  api: {
    mode: "octavia",
    dnsName: DNS_NAME,
    oidc: { issuerUrl: "https://login.lab.example", clientId: "kubernetes" },
    audit: { enabled: true },
  },
  proxy: { http: "http://lab:-Lab_pass.w0rd-@203.0.113.1:3128", noProxy: ["203.0.113.1"] },
  registryCredentials: { "registry.lab.example": { username: "team", password: "password" } },
  ntpServers: ["time.lab.example"],
  certificates: { nodeSeconds: 86_400 },
  ssh: { publicKey: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ops" },
  bastion: { allowedCidrs: ["203.0.113.0/24"] },
  network: { rules: [{ protocol: "tcp", ports: 30_080, from: ["203.0.113.0/24"] }] },
  backup: BACKUP_SETTINGS,
  controlPlane: { count: 1, availabilityZones: ["az1"], cloudInit: [TRIM_APT_SOURCES] },
  minionPools: {
    default: {
      floatingIps: true,
      serverGroup: "soft-anti-affinity",
      cloudInit: [TRIM_APT_SOURCES],
      localVolumes: { cache: { path: "/mnt/cache", sizeGiB: 1 } },
      nodes: { 0: { localVolumes: { data: { path: "/mnt/data", sizeGiB: 1, cinder: true } } } },
    },
  },
  addons: { loadBalancers: { addresses: 1 }, monitoring: { prometheus: true }, kubepush: true },
};
let [stack, settings, stopS3] = [];

beforeAll(async () => {
  await destroy();
  stopS3 = await startS3();
  await runCommand("sh", ["-ec", `git archive ${RELEASE_COMMIT} | tar --extract --directory ${checkout}`]);
  symlinkSync(resolve("node_modules"), `${checkout}/node_modules`);
  const trustedCas = [(await createCa("Example CA", 20 * 365 * 86_400)).cert];
  settings = mergeSettings(FEATURES, MIRRORED_VERSIONS, { trustedCas });
  // That release has no `mirrors.checksums`, and no pins of these versions.
  await awaitSuccess(startPulumi("up", { ...settings, mirrors: { checksums: null } }, [], { cwd: checkout }));
  stack = await readOutputs();
  writeFileSync(HOSTS_FILE, `${stack.apiAddress} ${DNS_NAME}\n`);
});

afterAll(async () => {
  await destroy();
  await stopS3?.();
  for (const path of [checkout, HOSTS_FILE]) rmSync(path, { recursive: true, force: true });
});

test.runIf(process.env.RECORD)("records the stack", () => recordRelease(process.env.RECORD));

test("the current code takes it over, and replaces nothing", async () => {
  const state = JSON.parse(await runCommand("pulumi", ["stack", "export", "--stack", "dev"]));
  const preview = startPulumi("preview", settings, ["--json", "--show-sames"]);
  await awaitSuccess(preview);
  expectNoReplacement(JSON.parse(preview.stdout).steps, state);

  expect(listServerIds(await up(settings))).toEqual(listServerIds(stack));
  expect(JSON.parse(await runCli("status", "--json")).isHealthy).toBe(true);
});

test("it rolls every node under load, and keeps a Cinder volume's data", async () => {
  const uid = await getClusterUid();
  await onServer(listMinions(stack)[0].name, "echo 42 > /mnt/data/sum");
  const rolled = await runUnderLoad(stack, () => up({ ...settings, ntpServers: ["time2.lab.example"] }), {
    apiSeconds: 20,
  });

  expect(listServerIds(rolled).filter((id) => listServerIds(stack).includes(id))).toEqual([]);
  expect(await getClusterUid()).toBe(uid);
  expect(await onServer(listMinions(rolled)[0].name, "cat /mnt/data/sum")).toBe("42");
  await expectConsistent(rolled);
});

test("it destroys everything", async () => {
  await destroy();
  await expectEmptyProject();
});
