/** Values are validated, or rendered, by the rules of the program that reads them. */
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { buildClusterConfiguration } from "../../components/cloud-init/cluster-configuration.ts";
import { buildProxyEnv } from "../../components/cloud-init/proxy.ts";
import { countQuotaAdditions } from "../../components/plan/quotas.ts";
import { renderYaml } from "../../components/util/yaml.ts";
import { runCommand, startHttpServer } from "./support/machine.ts";
import { buildEmptyState, planSettings } from "./support/observed-state.ts";
import { buildPoolSettings, buildSpec, catchSettingsError, SEEDED_RUNS } from "./support/settings.ts";

const FLAGS_KEY = "controlPlane.controllerManager.arguments";
const withFlags = (flags, settings = {}) => ({
  controlPlane: { controllerManager: { arguments: flags } },
  ...settings,
});
const withPrometheus = (prometheus, addons = {}) => ({ addons: { monitoring: { prometheus }, ...addons } });
const withSchedule = (schedule) => ({
  backup: {
    endpoint: "https://s3.example",
    bucket: "backups",
    accessKeyId: "id",
    secretAccessKey: "secret",
    passphrase: "sixteen-characters-long",
    schedule,
  },
});
const STORAGE_CLASS_KEY = "addons.monitoring.prometheus.storageClass";
const withVolume = (sizeGiB) => buildPoolSettings({ localVolumes: { data: { path: "/mnt/data", sizeGiB } } });

test.each([
  [withFlags({ controllers: ["*", "-bootstrapsigner"] }), `${FLAGS_KEY}.controllers`, /bootstrap-signer-controller/],
  [withFlags({ controllers: ["-node-ipam-controller", "*"] }), `${FLAGS_KEY}.controllers`, /node-ipam-controller/],
  [withFlags({ controllers: "-ttl" }), `${FLAGS_KEY}.controllers`, /deployment-controller/],
  [withFlags({ controllers: "*, -ttl" }), `${FLAGS_KEY}.controllers`, /no spaces/],
  [withFlags({ controllers: "*,-cronjob" }, withSchedule("@daily")), `${FLAGS_KEY}.controllers`, /cronjob-controller/],
  [withFlags({ "allocate-node-cidrs": false }), `${FLAGS_KEY}.allocate-node-cidrs`, /value true/],
  [withFlags({ "cluster-cidr": "10.1.0.0/16" }), `${FLAGS_KEY}.cluster-cidr`, /10\.246\.0\.0\/16/],
  [withFlags({ "leader-elect": false }), `${FLAGS_KEY}.leader-elect`, /value true/],
  [withFlags({ "node-cidr-mask-size-ipv4": 25 }), `${FLAGS_KEY}.node-cidr-mask-size-ipv4`, /would not start/],
  [withFlags({ "node-cidr-mask-size": 15 }), `${FLAGS_KEY}.node-cidr-mask-size`, /from 16 to 28/],
  [
    withFlags({ "node-cidr-mask-size": 23 }, { network: { podCidr: "10.246.0.0/21" } }),
    "network.podCidr",
    /\/23 for 4 nodes, not 5/,
  ],
  [
    { controlPlane: { count: 1 }, network: { podCidr: "10.246.0.0/22" }, ...buildPoolSettings({ count: 3 }) },
    "network.podCidr",
    /one more while the control plane rolls/,
  ],
  [{ network: { dnsServers: ["127.0.0.53"] } }, "network.dnsServers[0]", /loopback/],
  [{ network: { dnsServers: ["10.10.0.2", "10.10.0.2"] } }, "network.dnsServers", /duplicates/],
  [{ addons: { kubeProxy: false } }, "addons.kubeProxy", /network\.cni/],
  [{ proxy: { noProxy: ["10.*"] } }, "proxy.noProxy[0]", /10\.20\.0\.0\/16/],
  [{ proxy: { noProxy: ["*"] } }, "proxy.noProxy[0]", /one host/],
  [{ proxy: { noProxy: ["10.0.0.0/33"] } }, "proxy.noProxy[0]", /one host/],
  [{ proxy: { noProxy: ["files:8080"] }, mirrors: { files: "http://files:8080" } }, "proxy.noProxy[0]", /the port/],
  [withPrometheus({ storageClass: "fast" }), STORAGE_CLASS_KEY, /No addon creates/],
  [withPrometheus({ storageClass: "cinder" }), STORAGE_CLASS_KEY, /addons\.cinderCsi/],
  [{ ...withPrometheus({ storageClass: "local" }), ...withVolume(7) }, STORAGE_CLASS_KEY, /at least 8 GiB/],
  [withSchedule("0 3 * * 7"), "backup.schedule", /Sunday is 0/],
  [withSchedule("60 * * * *"), "backup.schedule", /minute field/],
  [withSchedule("*/0 * * * *"), "backup.schedule", /minute field/],
  [withSchedule("0 22-2 * * *"), "backup.schedule", /hour field/],
  [withSchedule("0 0 L * *"), "backup.schedule", /day of month field/],
  [withSchedule("0 0 * * monday"), "backup.schedule", /day of week field/],
  [withSchedule("0 0 30 feb *"), "backup.schedule", /never run/],
])("%j is rejected at %s", (settings, key, hint) => {
  expect(catchSettingsError(() => buildSpec(settings)).validationErrors).toMatchObject([
    { key, hint: expect.stringMatching(hint) },
  ]);
});

test.each([
  withFlags({ "node-cidr-mask-size": 26, "bind-address": "0.0.0.0" }, { network: { podCidr: "10.246.0.0/23" } }),
  withFlags({ "allocate-node-cidrs": false }, { network: { cni: "none" }, addons: { kubeProxy: false } }),
  { network: { podCidr: "10.246.0.0/22" }, ...buildPoolSettings({ count: 1 }) },
  { proxy: { noProxy: ["registry:5000", "fd00::/8", "::1"] } },
  withPrometheus({ storageClass: "cinder" }, { cinderCsi: true }),
  withPrometheus({ storageClass: "fast", externalStorageClass: true }),
  { ...withPrometheus({ storageClass: "local" }), ...withVolume(8) },
  ...["5/15 0-23/2 ? JAN-dec sun,6", "0 0 29 2 *", "0 0 30 2 mon", "@weekly"].map(withSchedule),
])("%j is accepted", (settings) => {
  expect(() => buildSpec(settings)).not.toThrow();
});

test.each([
  [["*", "-ttl-controller"], "*,-ttl-controller,bootstrap-signer-controller,token-cleaner-controller"],
  [["*", "bootstrapsigner", "tokencleaner"], "*,bootstrapsigner,tokencleaner"],
  [undefined, undefined],
])("the controllers %j keep those that joins need", (controllers, expected) => {
  const spec = buildSpec(withFlags(controllers ? { controllers } : {}));
  const { extraArgs } = buildClusterConfiguration(spec, "10.0.0.2", "203.0.113.9").controllerManager;
  expect(extraArgs.find(({ name }) => name === "controllers")?.value).toBe(expected);
});

test("curl bypasses the proxy for *.DOMAIN", async () => {
  const [proxy, mirror] = [await startHttpServer(() => "proxy"), await startHttpServer(() => "mirror")];
  const env = buildProxyEnv(buildSpec({ proxy: { http: proxy.url, noProxy: ["*.corp.example"] } }));
  const host = `mirror.corp.example:${new URL(mirror.url).port}`;
  const { stdout } = await runCommand("curl", ["--silent", "--resolve", `${host}:127.0.0.1`, `http://${host}/`], {
    env,
  });
  expect(stdout).toBe('"mirror"');
});

test("generated YAML escapes what YAML 1.1 rejects or reads as a line break", async () => {
  const text = fc.string({ unit: fc.constantFrom(..."a \n\"'\\#\u2028\u2029\u0085\u007f\u009f\uffff🔑") });
  const property = fc.property(text, (value) => {
    const output = renderYaml({ values: [value] });
    expect(output).not.toMatch(/[\u007f-\u009f\u2028\u2029\uffff]/);
    expect(parse(output, { version: "1.1" }).values[0].trim()).toBe(value.trim());
  });
  await fc.assert(property, SEEDED_RUNS);
});

describe("the plan", () => {
  const ssh = { publicKey: "ssh-ed25519 AAAAC3 ops" };
  const bastion = { allowedCidrs: ["198.51.100.0/24"], flavor: "m1.tiny", rootVolume: { sizeGiB: 20 } };
  const cinder = { types: [], zones: [] };

  test("rejects a minion flavor of 512 MiB, which a bastion may have", () => {
    const { validationErrors } = catchSettingsError(() =>
      planSettings({ ssh, bastion, ...buildPoolSettings({ flavor: "m1.tiny" }) }, buildEmptyState({ cinder })),
    );
    expect(validationErrors).toMatchObject([{ key: "minionPools.web.flavor", hint: expect.stringContaining("1 GiB") }]);
  });

  test("counts the bastion's root volume against the quota, unless it has one", () => {
    const quotas = { "GiB of volumes": { limit: 25, used: 10 } };
    const { validationErrors } = catchSettingsError(() =>
      planSettings({ ssh, bastion }, buildEmptyState({ cinder, quotas })),
    );
    expect(validationErrors).toMatchObject([{ key: "The project's quota of GiB of volumes" }]);
    const observedState = buildEmptyState({ cinder, quotas, bastion: { imageId: "", flavorId: "1", metadata: {} } });
    expect(
      countQuotaAdditions(
        buildSpec({ ssh, bastion }),
        planSettings({ ssh, bastion }, observedState),
        observedState.cloud,
      ).volumes,
    ).toBe(0);
  });
});
