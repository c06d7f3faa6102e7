import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { checkStackFile } from "../../cli/stack-file.ts";
import { createTempDirectory, runCommand } from "./support/machine.ts";
import { buildSpec, catchSettingsError, REQUIRED_SETTINGS, SEEDED_RUNS } from "./support/settings.ts";

const BASE = `config:
  openstack-k8s:kubernetesVersion: 1.34.3
  openstack-k8s:image: debian-13
  openstack-k8s:flavor: m1.small
  openstack-k8s:api: { allowedCidrs: [203.0.113.0/24] }
`;
const POOLS = "{ web: { count: 3 } }";
const BACKUP = { endpoint: "https://s3.example", bucket: "backups", accessKeyId: "id", secretAccessKey: "hunter2" };

function writeStackFile(content, projectFile = "name: openstack-k8s") {
  const directory = createTempDirectory();
  writeFileSync(join(directory, "Pulumi.yaml"), projectFile);
  writeFileSync(join(directory, "Pulumi.dev.yaml"), content);
  return join(directory, "Pulumi.dev.yaml");
}

const checkContent = (content, projectFile) => checkStackFile(writeStackFile(content, projectFile));
const listErrorKeys = (action) => catchSettingsError(action).validationErrors.map(({ key }) => key);
const runCheck = (...args) => runCommand(process.execPath, ["cli/main.ts", "check", ...args]);

/** Calls `stackSettings()` as `preview` and `up` do, for a project whose `main` is in a subdirectory. */
async function runProgram(path, config) {
  const cwd = join(dirname(path), "src");
  mkdirSync(cwd);
  const program = `
    const { stackSettings } = require(${JSON.stringify(resolve("components/resources/stack-settings.ts"))});
    try { console.log(JSON.stringify(stackSettings())) } catch (error) { console.log(error.stack) }`;
  const env = {
    PULUMI_CONFIG: JSON.stringify(config),
    PULUMI_NODEJS_PROJECT: "shop",
    PULUMI_NODEJS_STACK: "dev",
    PULUMI_NODEJS_ROOT_DIRECTORY: dirname(path),
  };
  return (await runCommand(process.execPath, ["--eval", program], { env, cwd })).stdout;
}

describe("a key that nothing reads", () => {
  test.each([
    [`openstack-k8s:minionPools: ${POOLS}`, "under `config:`, as openstack-k8s:minionPools."],
    [`minionPools: { a: &a { count: 1 }, b: *a }`, "under `config:`, as openstack-k8s:minionPools."],
    [`openstack-k8:minionPools: ${POOLS}`, "under `config:`, as openstack-k8s:minionPools."],
    ["openstack:region: north", "under `config:`, as openstack:region."],
    ["  openstack-k8s:minionPools: { a: &a { count: 1 } }\nweb: *a", "web is .* outside `config:`"],
    ["enviroment: [team/prod]", "Did you mean environment?"],
    [`  openstack-k8:minionPools: ${POOLS}`, "Did you mean openstack-k8s:minionPools?"],
    [`  OpenStack_k8s:minionpools: ${POOLS}`, "Did you mean openstack-k8s:minionPools?"],
    [`  openstack:minionPools: ${POOLS}`, "Did you mean openstack-k8s:minionPools?"],
    [`  openstack-k8s.minionPools: ${POOLS}`, "Did you mean openstack-k8s:minionPools?"],
    [`  openstack-k8s: { minionPools: ${POOLS} }`, "Did you mean openstack-k8s:KEY?"],
    ["  opentsack:cloud: prod", "Did you mean openstack:cloud?"],
  ])("such as %j is rejected with the intended key", (text, expected) => {
    expect(() => checkContent(`${BASE}${text}\n`, "name: shop")).toThrow(new RegExp(expected));
  });

  test("is rejected for any one character that the prefix lacks", () => {
    const property = fc.property(fc.nat(12), fc.constantFrom("minionPools", "backup", "protect"), (index, name) => {
      const prefix = [..."openstack-k8s"].toSpliced(index, 1).join("");
      expect(() => checkContent(`${BASE}  ${prefix}:${name}: {}\n`)).toThrow(`Did you mean openstack-k8s:${name}?`);
    });
    fc.assert(property, SEEDED_RUNS);
  });

  const VALID_FILE = `secretsprovider: passphrase
encryptedkey: AAAA
encryptionsalt: v1:AAAA
environment: [team/prod]
x-owner: ops
templates: { small: &small { count: 1 } }
${BASE}  openstack-k8s:minionPools: { web: *small }
  openstack:region: north
  kubernetes:enableServerSideApply: true
  pulumi:tags: { team: ops }
  openstack-k8s-2:image: other
  east:minionPools: {}
  image: shop:1.2
  shop:replicas: 3
`;

  test("is not confused with the keys of Pulumi, other providers or the project", async () => {
    const path = writeStackFile(VALID_FILE, "name: shop");
    expect(checkStackFile(path).spec).toMatchObject({ image: "debian-13", minionPools: { web: { count: 1 } } });
    const config = { "openstack-k8s:image": "debian-13", "shop:image": "shop:1.2", "openstack:region": "north" };
    expect(JSON.parse(await runProgram(path, config))).toEqual({ image: "debian-13" });
  });

  test("gets a warning if it may be the project's own", () => {
    expect(checkContent(`${BASE}  minionPools: ${POOLS}\n`, "name: shop").warnings).toEqual([
      "minionPools is a key of the project shop. The cluster reads openstack-k8s:minionPools.",
    ]);
  });

  test("fails preview and up with the message of check, and no stack trace", async () => {
    const path = writeStackFile(
      `${BASE}  openstack-k8:protect: "true"\nopenstack-k8s:minionPools: ${POOLS}`,
      "name: shop",
    );
    const { message, validationErrors } = catchSettingsError(() => checkStackFile(path));
    expect(validationErrors).toHaveLength(2);
    expect(await runProgram(path, { "openstack-k8:protect": "true" })).toBe(`${message}\n`);
  });

  test("in a second YAML document fails preview and up", async () => {
    const path = writeStackFile(`${BASE}---\nconfig: { openstack-k8s:minionPools: ${POOLS} }\n`, "name: shop");
    expect(await runProgram(path, {})).toContain("line 6: Pulumi ignores everything after");
  });
});

describe("an error", () => {
  const publicKey = "not a key";
  test.each([
    [{ api: { allowedCidrs: ["198.51.100.0/24", "office"] } }, "api.allowedCidrs[1]"],
    [{ api: { allowedCidr: ["198.51.100.0/24"] } }, "api.allowedCidr"],
    [{ api: { public: "private" } }, "api.public"],
    [{ api: 5 }, "api"],
    [{ api: {}, "api.allowedCidrs": ["198.51.100.0/24"] }, "api.allowedCidrs"],
    [{ api: {}, network: { floatingIps: "never" } }, "network.floatingIps"],
    [{ flavor: undefined, flavour: "m1.small" }, "flavour"],
    [{ ssh: { keyPair: "ops" }, bastion: { allowedCidrs: ["office"] } }, "bastion.allowedCidrs[0]"],
    [{ ssh: { user: "ops", publicKey } }, "ssh.publicKey"],
    [{ backup: { ...BACKUP, passphrase: "short" }, restore: "latest" }, "backup.passphrase"],
    [{ addons: { cinderCsi: true, cloudCredential: { id: "a b", secret: "s" } } }, "addons.cloudCredential.id"],
  ])("in %j causes no second one", (settings, expected) => {
    expect(listErrorKeys(() => buildSpec(settings))).toEqual([expected]);
  });

  test("does not hide an independent one in the same section", () => {
    expect(listErrorKeys(() => buildSpec({ api: { port: 22 } }))).toEqual(["api.port", "api.allowedCidrs"]);
  });
});

describe("aliases", () => {
  test("may use one anchor 119 times", () => {
    const nodes = Array.from({ length: 119 }, (_, index) => `${index}: { localVolumes: { <<: *volumes } }`);
    const volumes = "&volumes { data: { path: /mnt/data, sizeGiB: 10 } }";
    const { spec } = checkContent(
      `${BASE}  minionPools: { web: { count: 119, localVolumes: ${volumes}, nodes: { ${nodes.join(", ")} } } }`,
    );
    expect(spec.minionPools.web.nodes[118].localVolumes.data.sizeGiB).toBe(10);
  });

  test.each([
    ["lists", (previous) => `[${Array(9).fill(previous)}]`],
    ["merges", (previous) => `{ a: { <<: ${previous} }, b: { <<: ${previous} } }`],
  ])("that nest %s past the limit are rejected", (_, nest) => {
    const levels = Array.from({ length: 60 }, (_, index) => `x-${index + 1}: &a${index + 1} ${nest(`*a${index} `)}\n`);
    expect(() => checkContent(`x-0: &a0 { a: b }\n${levels.join("")}${BASE}`)).toThrow(
      /line \d+: The aliases up to here expand past the limit of 1 MiB/,
    );
  });
});

describe("values from outside the file", () => {
  const PARTIAL_BACKUP = `${BASE}  backup: { endpoint: "https://s3.example", bucket: backups }\n`;
  const ENVIRONMENT = "environment: [team/prod]\n";

  test("pass check, which names them", async () => {
    const { status, stderr } = await runCheck(writeStackFile(ENVIRONMENT + PARTIAL_BACKUP));
    expect(status).toBe(0);
    expect(stderr).toMatch(
      /`environment:`.*\nWarning: kubernetesVersion .*\nNot checked.*: backup\.accessKeyId, backup\.secretAccessKey, backup\.passphrase\n$/,
    );
  });

  test.each([
    ["", ["kubernetesVersion", "image", "flavor", "api.allowedCidrs"]],
    [`${BASE}  restore: latest`, ["backup"]],
    [`${BASE}  ssh: { user: ops }`, ["ssh.publicKey"]],
    [`${BASE}  registryCredentials: { a.example: { username: ops } }`, ["registryCredentials.a.example.password"]],
    [`${BASE}  addons: { cinderCsi: true, cloudCredential: { id: abc } }`, ["addons.cloudCredential.secret"]],
  ])("may be any that are required (%#)", (content, expected) => {
    expect([...checkContent(ENVIRONMENT + content).secrets]).toEqual(expected);
  });

  test("may come from Pulumi.yaml", () => {
    const projectFile = "name: shop\nconfig: { openstack-k8s:flavor: m1.small, openstack-k8s:image: other }";
    expect([...checkContent(BASE.replace(/.*flavor.*\n/, ""), projectFile).secrets]).toEqual(["flavor"]);
  });

  test("hide no error in the file", () => {
    const pools = "  minionPools: { web: { count: 1, taints: [{ key: a }] } }\n  protect: maybe\n";
    expect(listErrorKeys(() => checkContent(ENVIRONMENT + PARTIAL_BACKUP + pools))).toEqual([
      "protect",
      "minionPools.web.taints[0].effect",
    ]);
    expect(() => checkContent(PARTIAL_BACKUP)).toThrow("backup.passphrase is not set");
  });
});

describe("a secret in plain text", () => {
  const config = {
    ...REQUIRED_SETTINGS,
    backup: { ...BACKUP, passphrase: "hunter2-hunter2-hunter2" },
    proxy: { http: "http://ops:hunter2@proxy.example:3128" },
    registryCredentials: { "registry.example": { username: "ops", password: "hunter2" } },
    minionPools: {
      web: {
        count: 1,
        labels: { secret: "none" },
        cloudInit: ["#cloud-config\npassword: hunter2", "#!/bin/sh\necho 'ops ALL=(ALL) NOPASSWD: ALL'"],
      },
    },
    addons: {
      gateway: { password: "hunter2-hunter2" },
      cinderCsi: true,
      cloudCredential: { id: "id", secret: "hunter2" },
    },
    "openstack:applicationCredentialSecret": "hunter2",
    "openstack:password": { secure: "v1:AAAA" },
  };

  test("is masked by check, with a warning for each key", async () => {
    const { status, stdout, stderr } = await runCheck(writeStackFile(JSON.stringify({ config })));
    expect(status, stderr).toBe(0);
    expect(stdout + stderr).not.toContain("hunter2");
    expect(JSON.parse(stdout)).toMatchObject({
      backup: { passphrase: "[secret]", bucket: "backups" },
      proxy: { http: "http://***@proxy.example:3128" },
    });
    expect(stderr.match(/(?<=^Warning: )\S+(?= has a secret in plain text)/gm)).toEqual([
      "backup.secretAccessKey",
      "backup.passphrase",
      "proxy.http",
      "registryCredentials.registry.example.password",
      "minionPools.web.cloudInit[0]",
      "addons.gateway.password",
      "addons.cloudCredential.secret",
      "openstack:applicationCredentialSecret",
    ]);
  });

  test("is masked in the user-data that check prints", async () => {
    const { stdout } = await runCheck(writeStackFile(JSON.stringify({ config })), "--user-data", "web");
    expect(stdout).toContain("proxy.example");
    for (const secret of ["hunter2", btoa("ops:hunter2")]) expect(stdout).not.toContain(secret);
  });
});
