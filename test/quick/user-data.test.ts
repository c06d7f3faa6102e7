import { createHash } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import * as fc from "fast-check";
import PostalMime from "postal-mime";
import { parse as parseToml } from "smol-toml";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { MAX_USER_DATA_LENGTH } from "../../components/cloud-init/archive.ts";
import { renderShellVariables } from "../../components/cloud-init/files.ts";
import { renderUserData } from "../../components/cloud-init/parts.ts";
import { buildSampleNode, checkUserDataSize } from "../../components/cloud-init/sample.ts";
import { getNodeSpec } from "../../components/spec/node-specs.ts";
import { createTempDirectory, runBash, runCommand } from "./support/machine.ts";
import { buildPoolSettings, buildSpec, catchSettingsError, SEEDED_RUNS } from "./support/settings.ts";

const SPECIAL_STRINGS = [
  "#",
  "$HOME",
  "$(id)",
  "`id`",
  "%",
  "%41",
  '"',
  "'",
  "\\",
  " ",
  ";",
  "&",
  "!",
  "*",
  "@",
  ":",
  "//",
  "é",
  "日本",
  "🔑",
];
const lineArbitrary = fc.string({
  unit: fc.oneof(fc.constantFrom(...SPECIAL_STRINGS), fc.constantFrom(..."abc019")),
  minLength: 1,
});
const passwords = [SPECIAL_STRINGS.join(""), ...(await fc.sample(lineArbitrary, { ...SEEDED_RUNS, numRuns: 8 }))];
/** `$` and `'` are valid unescaped in a URL. */
const buildUrl = (password, host) => `http://me:${encodeURIComponent(password).replaceAll("%24", "$")}@${host}`;

const buildTestNode = (settings, name = "web") => {
  const spec = buildSpec({ ...buildPoolSettings({}), ...settings });
  return buildSampleNode(spec, getNodeSpec(spec, name, 0));
};

/** Parses a server's user-data as cloud-init does. */
async function parseUserData(node) {
  const { attachments } = await PostalMime.parse(gunzipSync(Buffer.from(renderUserData(node), "base64")));
  const parts = attachments.map(({ filename, mimeType, content }) => ({
    name: filename,
    type: mimeType,
    content: Buffer.from(content).toString(),
  }));
  const configs = parts
    .filter(({ name }) => name.endsWith(".yaml"))
    .map(({ content }) => parse(content, { version: "1.1" }));
  const files = configs.flatMap(({ write_files = [] }) => write_files);
  return { parts, host: configs[0], files, file: (name) => files.find(({ path }) => path.endsWith(name))?.content };
}

describe("the archive", () => {
  test("has one named part for each concern, and the user's before the project's", async () => {
    const cloudInit = ["#cloud-config\npackages: [htop]\n", "#!/bin/sh\nid\n", "#cloud-boothook\n#!/bin/sh\nid\n"];
    const { parts } = await parseUserData(buildTestNode({ controlPlane: { cloudInit } }, "control-plane"));
    expect([...parts.slice(0, 3), parts.at(-1)].map(({ name, type }) => `${name} ${type}`)).toEqual([
      "user-000 text/cloud-config",
      "user-001 text/x-shellscript",
      "user-002 text/cloud-boothook",
      "00-boot.sh text/x-shellscript",
    ]);
    expect(new Set(parts.map(({ name }) => name)).size).toBe(parts.length);
  });

  test("encodes any part unchanged", async () => {
    const edgeCases = fc.constantFrom(
      "\n",
      "\n--",
      "\n\nContent-Type: text/plain\n",
      "=\n",
      "\t",
      "\r",
      "\0",
      "\u2028",
      "x".repeat(1200),
    );
    const body = fc.string({ unit: fc.oneof(edgeCases, lineArbitrary), maxLength: 8 });
    const property = fc.property(body, async (text) => {
      const part = `#!/bin/sh\n${text}.\n`.replace(/\r+\n/g, "\n");
      const { parts } = await parseUserData(buildTestNode(buildPoolSettings({ cloudInit: [part] })));
      // This parser keeps the line break that belongs to the boundary.
      expect([part, `${part}\n`]).toContain(parts[0].content);
    });
    await fc.assert(property, { ...SEEDED_RUNS, numRuns: 25 });
  });

  test("is the same on every run", () => {
    expect(renderUserData(buildTestNode({}))).toBe(renderUserData(buildTestNode({})));
  });

  test("gives host and Node the server's name", async () => {
    const node = buildTestNode({});
    const { host, file } = await parseUserData(node);
    expect([host.hostname, parse(file("join.yaml")).nodeRegistration.name]).toEqual([node.name, node.name]);
  });

  test("gives pods the network's MTU", async () => {
    const { file } = await parseUserData({ ...buildTestNode({}), mtu: 1392 });
    expect(JSON.parse(file("cni.template")).plugins[0].mtu).toBe(1392);
  });

  test("keeps the token and passwords from other users of the node", async () => {
    const [http, files] = ["proxy:3128", "mirror"].map((host) => buildUrl("hunter2", host));
    const node = buildTestNode({ proxy: { http }, mirrors: { files } }, "control-plane");
    const secret = (await parseUserData(node)).files.filter(
      ({ content }) => content.includes("hunter2") || content.includes(node.token),
    );
    expect(new Set(secret.map(({ permissions }) => permissions))).toEqual(new Set(["0600"]));
  });
});

describe("user input is never interpreted", () => {
  test("in variables that bash sources", async () => {
    const values = [
      "",
      "~",
      "a\nb",
      "{a,b}",
      "-n",
      ...passwords,
      ...(await fc.sample(fc.string({ unit: "grapheme" }), SEEDED_RUNS)),
    ];
    const { stdout } = await runBash(
      `${renderShellVariables({ ONE: passwords[0], ALL: values })} printf '%s\\0' "$ONE" "\${ALL[@]}"`,
    );
    expect(stdout.split("\0").slice(0, -1)).toEqual([passwords[0], ...values]);
  });

  test.each(passwords)("in every file that contains the password %s", async (password) => {
    const { file } = await parseUserData(
      buildTestNode({
        proxy: { http: buildUrl(password, "proxy:3128") },
        mirrors: { registries: { "docker.io": buildUrl(password, "mirror:5000") } },
        registryCredentials: { "registry.example": { username: "me", password } },
      }),
    );
    const { stdout } = await runBash(
      `${file("proxy.env")}${file("node.env")} printf '%s\\n' "$https_proxy" "\${SECRETS[@]}"`,
    );
    const [proxy, ...secrets] = stdout.split("\n");
    expect(decodeURIComponent(new URL(proxy).password)).toBe(password);
    expect(secrets).toContain(password);

    const login = Buffer.from(`me:${password}`).toString("base64");
    expect(parseToml(file("docker.io/hosts.toml")).host["http://mirror:5000"].header.authorization).toBe(
      `Basic ${login}`,
    );
    expect(JSON.parse(file("kubelet/config.json")).auths["registry.example"].auth).toBe(login);
  });

  test.runIf(existsSync("/usr/bin/apt-config"))("in apt's settings", async () => {
    const path = join(createTempDirectory(), "apt.conf");
    const { file } = await parseUserData(buildTestNode({ proxy: { http: buildUrl(passwords[0], "proxy:3128") } }));
    writeFileSync(path, file("90proxy"));
    const { stdout } = await runCommand("apt-config", ["-c", path, "dump", "--format", "%v", "Acquire::https::Proxy"]);
    expect(decodeURIComponent(new URL(stdout).password)).toBe(passwords[0]);
  });

  test("in YAML 1.1", async () => {
    const ntpServers = ["no", "on", "null", "1e3", "0644", "10.10"];
    const ssh = { user: "yes", publicKey: `ssh-ed25519 AAAAC3 ${passwords[0]}` };
    const { host } = await parseUserData(buildTestNode({ ntpServers, ssh }));
    expect(host).toMatchObject({
      ntp: { servers: ntpServers },
      user: { name: "yes" },
      ssh_authorized_keys: [ssh.publicKey],
    });
  });
});

describe("a proxy", () => {
  test("is bypassed for the cluster's CIDRs and names, the API and the metadata address", async () => {
    const { file } = await parseUserData(
      buildTestNode({ proxy: { http: "http://proxy:3128", noProxy: [".corp.example"] } }),
    );
    const { stdout } = await runBash(`${file("proxy.env")} printf %s "$NO_PROXY"`);
    const clusterEntries = [
      "10.0.0.0/24",
      "10.246.0.0/16",
      "10.96.0.0/16",
      "10.0.0.2",
      "169.254.169.254",
      ".svc",
      ".cluster.local",
    ];
    expect(stdout.split(",")).toEqual(expect.arrayContaining([...clusterEntries, "localhost", ".corp.example"]));
  });

  test.each([
    ["apt.corp.example", ".corp.example"],
    ["10.20.0.5", "10.20.0.0/16"],
  ])("is bypassed by apt for the mirror %s under %s", async (host, exception) => {
    const proxy = { http: "http://proxy:3128", noProxy: [exception] };
    const { file } = await parseUserData(buildTestNode({ proxy, mirrors: { apt: `http://${host}/debian` } }));
    expect(file("90proxy")).toContain(`Acquire::http::Proxy::${host} "DIRECT";`);
  });
});

describe("Nova's limit on user-data", () => {
  const buildIncompressibleScript = (outputLength) =>
    `#!/bin/sh\n# ${createHash("shake128", { outputLength }).digest("base64")}`;

  test("is enforced, naming the largest part", () => {
    const { message } = catchSettingsError(() =>
      checkUserDataSize(
        buildSpec(
          buildPoolSettings({ cloudInit: [buildIncompressibleScript(100), buildIncompressibleScript(50_000)] }),
        ),
      ),
    );
    expect(message).toMatch(/Nova takes 65535 .* The largest part is minionPools\.web\.cloudInit\[1\]/);
  });

  test("counts compressed bytes, and leaves users most of them", () => {
    const cloudInit = [buildIncompressibleScript(32_000), `#!/bin/sh\n${"echo hello\n".repeat(8000)}`];
    const node = buildTestNode({ controlPlane: { cloudInit } }, "control-plane");
    checkUserDataSize(node.spec);
    expect(cloudInit.join("").length).toBeGreaterThan(MAX_USER_DATA_LENGTH);
    expect(renderUserData(node).length).toBeLessThanOrEqual(MAX_USER_DATA_LENGTH);
  });
});
