import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { SettingsError } from "../../components/spec/errors.ts";
import { parseSpec } from "../../components/spec/parse.ts";
import { settings } from "../../components/spec/schema.ts";
import {
  buildPoolSettings,
  buildSpec,
  catchSettingsError,
  REQUIRED_SETTINGS,
  SEEDED_RUNS,
} from "./support/settings.ts";

const getErrorMessage = (changes) => catchSettingsError(() => buildSpec(changes)).message;
const listErrorKeys = (changes) => catchSettingsError(() => buildSpec(changes)).validationErrors.map(({ key }) => key);
const buildVolume = (path) => ({ path, sizeGiB: 1 });

describe("settings", () => {
  test("have defaults for all but four keys", () => {
    const missing = catchSettingsError(() => parseSpec({}, "dev")).validationErrors.map(({ key }) => key);
    expect(missing).toEqual(["kubernetesVersion", "image", "flavor", "api.allowedCidrs"]);
    expect(buildSpec()).toMatchObject({
      name: "dev",
      waitTimeoutSeconds: 900,
      api: { mode: "vip", port: 6443 },
      network: { nodeCidr: "10.0.0.0/24", podCidr: "10.246.0.0/16", serviceCidr: "10.96.0.0/16" },
      controlPlane: { count: 3 },
      minionPools: { default: { count: 2, floatingIps: false } },
    });
  });

  test("mean the same when given again with their defaults", () => {
    const spec = buildSpec({ proxy: { http: "http://proxy" }, ...buildPoolSettings({ labels: { a: 1 } }) });
    expect(parseSpec(spec, "other")).toEqual(spec);
  });

  test.each([
    [{ kubernetesVersion: "v1.34.3" }, {}],
    [{ waitTimeoutSeconds: "60" }, { waitTimeoutSeconds: 60 }],
    [buildPoolSettings({ count: "3", floatingIps: "True" }), buildPoolSettings({ count: 3, floatingIps: true })],
    [buildPoolSettings({ floatingIps: "no", labels: null }), buildPoolSettings({})],
    [
      buildPoolSettings({ labels: { a: 7, b: true, c: null } }),
      buildPoolSettings({ labels: { a: "7", b: "true", c: "" } }),
    ],
    [
      buildPoolSettings({ nodes: [{ labels: { a: "b" } }] }),
      buildPoolSettings({ nodes: { 0: { labels: { a: "b" } } } }),
    ],
    [
      buildPoolSettings({ cloudInit: ["\ufeff\n#!/bin/sh\r\nid\r\n"] }),
      buildPoolSettings({ cloudInit: ["#!/bin/sh\nid\n"] }),
    ],
    [{ addons: { dns: "false" } }, { addons: { dns: { enabled: false } } }],
    [{ addons: { dns: { requests: { cpu: 0.5 } } } }, { addons: { dns: { requests: { cpu: "0.5" } } } }],
    [{ network: "", proxy: null, ntpServers: "" }, {}],
  ])("normalize %j to %j", (input, normalized) => {
    expect(buildSpec(input)).toEqual(buildSpec(normalized));
  });

  test("accept strings, numbers, booleans and lists as command-line flags", () => {
    const given = { period: "3s", rate: 0.1, on: false, controllers: ["*", "-ttl"] };
    const spec = buildSpec({ controlPlane: { controllerManager: { arguments: given } } });
    const flags = { period: "3s", rate: "0.1", on: "false", controllers: "*,-ttl" };
    expect(spec.controlPlane.controllerManager.arguments).toEqual(flags);
  });

  test.each(["http://proxy:80", "http://proxy/"])("keep port 80 in %s, since curl defaults to 1080", (http) => {
    expect(buildSpec({ proxy: { http } }).proxy.http).toBe("http://proxy:80");
  });

  test("accept the names of Object's own properties like any others", () => {
    const { minionPools } = buildSpec({
      minionPools: { constructor: { count: 1, labels: { constructor: "a", toString: "b" } } },
    });
    expect(Object.entries(minionPools.constructor.labels).flat()).toEqual(["constructor", "a", "toString", "b"]);
  });
});

describe("a validation error", () => {
  test.each([
    [{ kubernetesVersion: 1.3 }, /kubernetesVersion is 1\.3\..*1\.30 as 1\.3/],
    [{ kubernetesVersion: "1.32.9" }, /is "1\.32\.9"\. Use Kubernetes 1\.33 or later/],
    [{ api: { ...REQUIRED_SETTINGS.api, port: 2379 } }, /api\.port is 2379\. A node already listens/],
    [{ api: { allowedCidrs: ["198.51.100.7/24"] } }, /allowedCidrs\[0\] .* network address: 198\.51\.100\.0\/24/],
    [{ api: { allowedCidrs: ["198.51.100.7"] } }, /a single address ends in \/32/],
    [{ api: { ...REQUIRED_SETTINGS.api, mode: "haproxy" } }, /api\.mode is "haproxy"\. Use vip or octavia/],
    [{ controlPlane: { count: 2 } }, /controlPlane\.count is 2\. Use 1, 3 or 5/],
    [{ minionpools: {} }, /no such key\. Did you mean minionPools\?/],
    [{ "api.port": "6444" }, /Nest it under api, as `pulumi config set --path` does/],
    [{ constructor: 1 }, /constructor is 1\. There is no such key/],
    [
      buildPoolSettings({ labels: JSON.parse('{"__proto__": "a"}') }),
      /labels\.__proto__ is "a"\. Use a Kubernetes label key/,
    ],
    [
      buildPoolSettings({ metadata: JSON.parse('{"__proto__": "a"}') }),
      /metadata\.__proto__ is "a"\. Nothing can have this name/,
    ],
    [buildPoolSettings({ labels: { version: 1.1 } }), /labels\.version is 1\.1\. Put it in quotes/],
    [buildPoolSettings({ labels: { "kubernetes.io/hostname": "a" } }), /The cluster sets this key itself/],
    [buildPoolSettings({ count: 1e15 }), /count is 1000000000000000\. Use a whole number from 0 to 1000/],
    [
      buildPoolSettings({ count: 300 }),
      /nodeCidr .* addresses for 232 minions, not 300[\s\S]*podCidr .* for 256 nodes, not 303/,
    ],
    [buildPoolSettings({ nodes: { 4: {} } }), /no node of that index/],
    [buildPoolSettings({ localVolumes: { a: buildVolume("/etc/x") } }), /The system uses this directory/],
    [
      buildPoolSettings({ localVolumes: { a: buildVolume("/a/b"), b: buildVolume("/a-b"), c: buildVolume("/a") } }),
      /is "\/a\/b"\. Another volume/,
    ],
    [buildPoolSettings({ cloudInit: ["packages: [htop]"] }), /cloudInit\[0\] .* Start it with #cloud-config/],
    [buildPoolSettings({ cloudInit: ["#cloud-config\na: [b"] }), /cloudInit\[0\] .* Fix its YAML: .* line 2/],
    [buildPoolSettings({ cloudInit: ["#cloud-config\na: *nowhere"] }), /cloudInit\[0\] .* Fix its YAML/],
    [{ minionPools: { "control-plane": { count: 1 } } }, /That is the control plane's name/],
    [{ network: { podCidr: "10.0.0.0/16" } }, /podCidr is "10\.0\.0\.0\/16"\. It overlaps network\.nodeCidr/],
    [
      { mirrors: { apt: "http://apt.example", aptSecurity: "http://10.96.0.2" } },
      /serviceCidr .* It contains 10\.96\.0\.2/,
    ],
    [{ network: { dnsServers: ["10.96.0.2"] } }, /serviceCidr .* It contains 10\.96\.0\.2/],
    [{ proxy: { http: "proxy:3128" } }, /proxy\.http is "proxy:3128"\. Use a URL/],
    [{ proxy: { http: "http://me:%ff@proxy:3128" } }, /percent-encode/],
    [{ ssh: { user: "ops" } }, /Nobody could log in/],
  ])("of %j names key, value and hint", (changes, message) => {
    expect(getErrorMessage(changes)).toMatch(message);
  });

  test("lists the schema's errors and the cross-checks' at once", () => {
    const network = { podCidr: "10.96.0.0/16", dnsServers: ["x"], mtu: 1 };
    const keys = listErrorKeys({ flavor: null, network, ...buildPoolSettings({ taints: [{ key: "a" }] }) });
    expect(keys.sort()).toEqual([
      "flavor",
      "minionPools.web.taints[0].effect",
      "network.dnsServers[0]",
      "network.mtu",
      "network.serviceCidr",
    ]);
  });

  test("does not report the default that replaces a rejected value", () => {
    expect(listErrorKeys({ network: { nodeCidr: "nonsense", podCidr: "10.0.0.0/16" } })).toEqual(["network.nodeCidr"]);
  });

  test("says when the invalid name is the stack's", () => {
    expect(() => parseSpec(REQUIRED_SETTINGS, "My_Stack")).toThrow(/name is "My_Stack"\. That is the stack's name/);
  });

  test("states the limits, and stays short past them", () => {
    const buildPools = (length, settings) => ({
      minionPools: Object.fromEntries(Array.from({ length }, (_, index) => [`p${index}`, settings])),
    });
    expect(getErrorMessage(buildPools(51, { count: 0 }))).toContain("Use at most 50 pools");
    expect(getErrorMessage(buildPools(50, { count: 1000 }))).toContain('"50000 nodes". Use at most 1000');
    expect(getErrorMessage(buildPools(500, { count: -1 })).split("\n").length).toBeLessThan(110);
  });

  test.each([
    { proxy: { http: "http://me:hunter2#@proxy:3128" } },
    { proxy: { http: "me:hunter2@proxy:3128" } },
    { proxy: { http: "ftp://hunter2@proxy" } },
    { proxy: "http://me:hunter2@proxy" },
    { proxy: { htp: "http://me:hunter2@proxy" } },
    { proxy: { password: "hunter2" } },
    { mirrors: { files: `http://me:${"hunter2".repeat(30)} @mirror` } },
    { registryCredentials: { "registry.example": "me:hunter2" } },
    { registryCredentials: { "https://registry.example": { username: "me", password: "hunter2" } } },
    { login: { user: "me", password: "hunter2" } },
    { ssh: { publicKey: "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2" } },
    buildPoolSettings({ cloudInit: ["#cloud-config\npassword: [hunter2"] }),
  ])("of %j shows no secret", (changes) => {
    expect(getErrorMessage(changes)).not.toContain("hunter2");
  });

  test("is the only way to fail, for any value at any key", async () => {
    const paths = [...Object.keys(settings), "network.podCidr", "proxy.http", "minionPools.a", "addons.dns"];
    const nest = (path, value) => path.split(".").reduceRight((inner, key) => ({ [key]: inner }), value);
    const property = fc.property(fc.constantFrom(...paths), fc.jsonValue({ maxDepth: 3 }), (path, value) => {
      try {
        buildSpec(nest(path, value));
      } catch (error) {
        expect(error).toBeInstanceOf(SettingsError);
        expect(error.message).not.toMatch(/Invalid input|undefined/);
      }
    });
    await fc.assert(property, { ...SEEDED_RUNS, numRuns: 400 });
  });
});
