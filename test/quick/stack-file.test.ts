import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { checkStackFile, findConfigSizeErrors, readStackFile } from "../../cli/stack-file.ts";
import { createCa } from "../../components/pki/certificates.ts";
import { parseSpec } from "../../components/spec/parse.ts";
import { createTempDirectory, runCommand } from "./support/machine.ts";
import { buildPoolSettings, buildSpec, catchSettingsError } from "./support/settings.ts";

const EXAMPLE = "test/quick/files/Pulumi.example.yaml";
const example = readFileSync(EXAMPLE, "utf8");
const BASE = `config:
  kubernetesVersion: 1.34.3
  image: debian-13
  flavor: m1.medium
  api: { allowedCidrs: [198.51.100.0/24] }
`;
const SECURE = "{ secure: 'v1:AAAA:BBBB' }";
const { cert } = await createCa("example", 600);

function writeStackFile(content) {
  const path = join(createTempDirectory(), "Pulumi.dev.yaml");
  writeFileSync(path, content);
  return path;
}

function parseStackFile(content) {
  const { settings, stack } = readStackFile(writeStackFile(content));
  return parseSpec(settings, stack);
}

const withPool = (text) => `${BASE}  minionPools: { web: { count: 1, ${text} } }\n`;
const runCheck = (...args) => runCommand(process.execPath, ["cli/main.ts", "check", ...args]);

describe("a stack file", () => {
  test.each([
    ["CRLF", example.replaceAll("\n", "\r\n")],
    ["CR", example.replaceAll("\n", "\r")],
    ["a byte order mark", `\ufeff${example}`],
    ["UTF-16 LE", Buffer.from(`\ufeff${example}`, "utf16le")],
    ["UTF-16 BE", Buffer.from(`\ufeff${example}`, "utf16le").swap16()],
    ["no prefixes", example.replaceAll("openstack-k8s:", "")],
    ["the old prefix", example.replaceAll("openstack-k8s:", "openstack-k8s:config:")],
    ["quoted numbers and booleans", example.replace(/: (\d+|true|false)$/gm, ': "$1"')],
    ["others' keys", `encryptionsalt: v1:AAAA\n${example}  openstack:region: north\n`],
    ["keys with no value", `${example}  ssh:\n  ntpServers: ~\n  mirrors: ""\n`],
  ])("means the same with %s", (_, content) => {
    expect(parseStackFile(content)).toEqual(parseStackFile(example));
  });

  test("may have anchors, and a section as JSON in a string", () => {
    const text = `${BASE}  minionPools:\n    a: &a { count: 1 }\n    b: { <<: *a, flavor: big }\n  ssh: '{"keyPair": "k"}'`;
    const minionPools = { a: { count: 1 }, b: { count: 1, flavor: "big" } };
    expect(parseStackFile(text)).toEqual(buildSpec({ minionPools, ssh: { keyPair: "k" } }));
  });

  test.each(["7", "yes", "true", "089a", "123e4567", '"1.10"', '"007"'])("keeps the label value %s", (literal) => {
    expect(parseStackFile(withPool(`labels: { a: ${literal} }`))).toEqual(
      buildSpec(buildPoolSettings({ labels: { a: literal.replaceAll('"', "") } })),
    );
  });

  test.each([
    ["1.10", "the number 1.1"],
    ["1.0", "the number 1"],
    ["007", "the number 7"],
    ["010", "the number 8"],
    ["1e3", "the number 1000"],
    ["1_000", "the number 1000"],
    ["0x1f", "the number 31"],
    ["12345678901234567890", "the number 12345678901234567000"],
    ["2024-01-01", "a time"],
  ])("rejects the label value %s, which Pulumi reads as %s", (literal, parsedAs) => {
    expect(() => parseStackFile(withPool(`labels: { a: ${literal} }`))).toThrow(
      `labels.a is "${literal}". With no quotes, Pulumi reads it as ${parsedAs}. Put it in quotes.`,
    );
  });

  test("accepts 03 and 3.0 as a number, but not 010", () => {
    for (const literal of ["03", "3.0"])
      expect(parseStackFile(withPool(`maxUnavailable: ${literal}`))).toEqual(
        buildSpec(buildPoolSettings({ maxUnavailable: 3 })),
      );
    expect(() => parseStackFile(withPool("maxUnavailable: 010"))).toThrow("the number 8");
  });

  test.each([
    ["version 1.30", BASE.replace("1.34.3", "1.30"), /kubernetesVersion is "1\.30"\. Use three parts/],
    ["a tab", BASE.replace("  image", "\timage"), /line 3: Tabs are not allowed/],
    ["a no-break space", BASE.replace("image: ", "image:\u00a0"), /line 3: It has a no-break space/],
    ["a Markdown fence", `\`\`\`yaml\n${BASE}\`\`\`\n`, /line 1: It has a Markdown fence/],
    ["a key twice", `${BASE}  image: other\n`, /line 6: image is set twice/],
    ["a key in both spellings", `${BASE}  openstack-k8s:image: other\n`, /image is "other"\. It is set twice/],
    ["a second document", `${BASE}---\nconfig: {}\n`, /line 6: Pulumi ignores everything after/],
    ["__proto__", `${BASE}  __proto__: { name: x }\n`, /__proto__ is/],
    ["an alias inside its anchor", `${BASE}  ssh: &a { user: *a }\n`, /line 6: \*a is inside/],
    ["Latin-1", Buffer.from(`# é\n${BASE}`, "latin1"), /Save it as UTF-8/],
    ["no config", "image: debian-13\n", /under `config:`/],
    ["nothing", "", /has no settings/],
    ["over 1 MiB", BASE + "#".repeat(2 ** 20), /limit of 1 MiB/],
  ])("with %s is rejected", (_, content, message) => {
    expect(() => parseStackFile(content)).toThrow(message);
  });

  test("in a user's own project leaves the keys with no prefix to that project", () => {
    const path = writeStackFile(`${example}  replicas: 3\n`);
    expect(() => checkStackFile(path)).toThrow("replicas is");
    writeFileSync(join(path, "../Pulumi.yaml"), "name: shop\n");
    expect(checkStackFile(path).spec).toEqual(parseStackFile(example));
  });

  test.each(readdirSync(".").filter((name) => /^Pulumi\..+\.yaml$/.test(name)))("such as %s passes", (name) => {
    expect(checkStackFile(name).spec.controlPlane.count).toBeGreaterThan(0);
  });

  test("with invalid YAML is not quoted", () => {
    expect(() => parseStackFile(`${BASE}  password: "hunter2\n`)).toThrow(/^(?!.*hunter2).*not valid YAML/s);
  });

  test("is rejected if Pulumi could not pass it on", () => {
    expect(findConfigSizeErrors({ image: "a", minionPools: { a: "x".repeat(100_000) } })).toEqual([]);
    expect(findConfigSizeErrors({ image: "a", minionPools: { a: "\n".repeat(50_000) } })[0].hint).toContain(
      "minionPools",
    );
  });
});

describe("a secure value", () => {
  test.each([
    BASE.replace("198.51.100.0/24", SECURE),
    BASE.replace(/api: .*/, `api: ${SECURE}`),
    BASE.replace("1.34.3", SECURE),
    `${BASE}  proxy: ${SECURE}`,
    `${BASE}  proxy: { http: ${SECURE}, socks: ${SECURE}, noProxy: [a, ${SECURE}] }`,
    `${BASE}  ssh: { user: ops, publicKey: ${SECURE} }`,
    `${BASE}  addons: { gateway: { password: ${SECURE}, tls: { certificate: ${SECURE}, privateKey: ${SECURE} } } }`,
    `${BASE}  addons: { gateway: { tls: { certificate: ${JSON.stringify(cert)}, privateKey: ${SECURE} } } }`,
    `${BASE}  trustedCas: [${SECURE}]`,
    `${BASE}  certificates: { authority: { certificate: ${JSON.stringify(cert)}, privateKey: ${SECURE} } }`,
    `${BASE}  addons: { cinderCsi: true, cloudCredential: { id: abc, secret: ${SECURE} } }`,
    `${BASE}  registryCredentials: { registry.example: { username: ${SECURE}, password: ${SECURE} } }`,
    `${BASE}  backup: { endpoint: ${SECURE}, bucket: ab, accessKeyId: a, secretAccessKey: b, passphrase: ${SECURE} }`,
    withPool(`cloudInit: [${SECURE}], labels: { a: ${SECURE} }`),
  ])("is accepted at any key (%#)", (content) => {
    expect(parseStackFile(content).name).toBe("dev");
  });

  test("hides no error beside it, or in its key", () => {
    const { validationErrors } = catchSettingsError(() =>
      parseStackFile(`${BASE}  proxy: { htps: ${SECURE}, noProxy: [${SECURE}, "a b"] }`),
    );
    expect(validationErrors.map(({ key }) => key)).toEqual(["proxy.noProxy[1]", "proxy.htps"]);
  });
});

describe("check", () => {
  test("prints the settings with their defaults, and says what it could not read", async () => {
    const { status, stdout, stderr } = await runCheck(writeStackFile(example.replace('"http://proxy:3128"', SECURE)));
    expect(status).toBe(0);
    expect(stderr).toMatch(
      /^Warning: kubernetesVersion .*\nNot checked, since only Pulumi can read them: proxy\.http\n$/,
    );
    expect(JSON.parse(stdout)).toMatchObject({ api: { port: 6443 }, proxy: { http: "[secret]" } });
  });

  test("prints a pool's user-data", async () => {
    const { stdout } = await runCheck(EXAMPLE, "--user-data", "default");
    expect(stdout).toMatch(/^MIME-Version: 1\.0\n.*packages: \[htop\]/s);
  });

  test("fails with the same message as up", async () => {
    const path = writeStackFile(
      `${withPool("labels: { rack: 007, since: 2024-01-01 }").replace("1.34.3", "1.30")}  ssh:\n`,
    );
    // What Pulumi 3.277 passes for that file.
    const passed = {
      kubernetesVersion: "1.3",
      image: "debian-13",
      flavor: "m1.medium",
      api: '{"allowedCidrs":["198.51.100.0/24"]}',
      minionPools: '{"web":{"count":1,"labels":{"rack":7,"since":"2024-01-01 00:00:00 +0000 UTC"}}}',
      ssh: "",
    };
    const config = Object.entries(passed).map(([key, value]) => [`openstack-k8s:${key}`, value]);
    const script = `
      const { stackSettings } = require(${JSON.stringify(resolve("components/resources/stack-settings.ts"))});
      const { parseSpec } = require(${JSON.stringify(resolve("components/spec/parse.ts"))});
      try { parseSpec(stackSettings(), "dev") } catch (error) { console.log(error.message) }`;
    const env = {
      PULUMI_CONFIG: JSON.stringify(Object.fromEntries(config)),
      PULUMI_NODEJS_PROJECT: "openstack-k8s",
      PULUMI_NODEJS_STACK: "dev",
    };
    const up = runCommand(process.execPath, ["--eval", script], { env, cwd: join(path, "..") });
    const { status, stdout, stderr } = await runCheck(path);
    expect([status, stdout]).toEqual([1, ""]);
    expect(stderr).toContain("3 problems");
    expect((await up).stdout).toBe(stderr);
  });
});
