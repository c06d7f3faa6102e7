import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import * as fc from "fast-check";
import { extract, pack } from "tar-stream";
import { describe, expect, test } from "vitest";
import { buildKubepushManifests } from "../../components/addons/kubepush/manifests.ts";
import { buildProxyEnv, buildProxyFiles } from "../../components/cloud-init/proxy.ts";
import { parseSpec } from "../../components/spec/parse.ts";
import { IMAGE_PATTERN, parseReference } from "../../components/util/image-reference.ts";
import { compressStream } from "../../controllers/kubepush/compress.ts";
import {
  decryptCredentials,
  encryptCredentials,
  findRegistryCredentials,
  generateX25519KeyPair,
} from "../../controllers/kubepush/credentials.ts";
import { buildImageConfig, buildImageManifest } from "../../controllers/kubepush/image.ts";
import { parseMountPoints, withoutMountPoints } from "../../controllers/kubepush/mount-points.ts";
import { getProxyUrl, parseProxyVariables } from "../../controllers/kubepush/route.ts";
import {
  assignPush,
  checkAdmitted,
  checkTimeouts,
  getPolicyEnforcementTime,
} from "../../controllers/kubepush/validation.ts";

const REQUIRED_SETTINGS = {
  kubernetesVersion: "1.34.3",
  image: "i",
  flavor: "f",
  api: { allowedCidrs: ["198.51.100.0/24"] },
};
const buildSpec = (settings) => parseSpec({ ...REQUIRED_SETTINGS, ...settings }, "dev");
const encodeBase64 = (text) => Buffer.from(text).toString("base64");

describe("the addon", () => {
  test("is disabled by default, and settings enable it", () => {
    expect(buildSpec({}).addons.kubepush.enabled).toBe(false);
    expect(buildSpec({ addons: { kubepush: { maxPauseSeconds: 5 } } }).addons.kubepush.enabled).toBe(true);
    expect(() => buildSpec({ addons: { kubepush: { maxPauseSeconds: 0 } } })).toThrow(
      "addons.kubepush.maxPauseSeconds",
    );
  });

  test("renders the same objects each time, with no proxy password and no Secrets for agents", () => {
    const spec = buildSpec({ addons: { kubepush: true }, proxy: { http: "http://me:planted@proxy.example:3128" } });
    const objects = buildKubepushManifests(spec);
    expect(buildKubepushManifests(spec)).toEqual(objects);
    expect(JSON.stringify(objects)).not.toContain("planted");
    const role = objects.find(({ kind, metadata }) => kind === "ClusterRole" && metadata.name.endsWith("agent"));
    expect(role.rules.flatMap(({ resources }) => resources)).toEqual(["pushes", "pushes/status"]);
  });
});

describe("image names", () => {
  test.each([
    ["app", "docker.io", "library/app", "latest"],
    ["team/app:1", "docker.io", "team/app", "1"],
    ["index.docker.io/app:1", "docker.io", "library/app", "1"],
    ["registry.example:5000/a/b_c", "registry.example:5000", "a/b_c", "latest"],
    ["registry:5000/app:V1.2", "registry:5000", "app", "V1.2"],
  ])("%s", (image, registry, repository, tag) => {
    expect(image).toMatch(new RegExp(IMAGE_PATTERN));
    expect(parseReference(image)).toEqual({ registry, repository, tag });
  });

  test.each(["https://r.example/app", "r.example/App", "r.example/../app", "app@sha256:00", "app:", "a b", ""])(
    "%j is rejected",
    (image) => expect(image).not.toMatch(new RegExp(IMAGE_PATTERN)),
  );
});

describe("registry credentials", () => {
  const buildSecret = (auths) => ({
    metadata: { name: "s" },
    data: { ".dockerconfigjson": encodeBase64(JSON.stringify({ auths })) },
  });
  const getCredentials = (image, ...secrets) =>
    Buffer.from(findRegistryCredentials(secrets, parseReference(image)), "base64").toString();

  test("the longest matching path wins, and no other registry's credentials are used", () => {
    const secrets = [
      buildSecret({
        "r.example": { username: "all", password: `#$%:'"é` },
        "r.example/te": { auth: encodeBase64("te:1") },
      }),
      buildSecret({
        "https://r.example/team": { auth: encodeBase64("team:2") },
        "https://index.docker.io/v1/": { auth: encodeBase64("hub:3") },
      }),
    ];
    expect(getCredentials("r.example/app", ...secrets)).toBe(`all:#$%:'"é`);
    expect(getCredentials("r.example/team/app", ...secrets)).toBe("team:2");
    expect(getCredentials("me/app", ...secrets)).toBe("hub:3");
    for (const image of ["r.example:5000/app", "r.example.net/app", "sub.r.example/app"]) {
      expect(() => getCredentials(image, ...secrets)).toThrow("No Secret in pushSecrets has credentials");
    }
  });

  test("a malformed Secret is named but not quoted", () => {
    const broken = { metadata: { name: "s" }, data: { ".dockerconfigjson": encodeBase64("planted") } };
    expect(() => getCredentials("app", broken)).toThrow(/^Secret s holds no logins(?!.*planted)/);
  });

  test("only the agent that generated the key decrypts the credentials", () => {
    const agent = generateX25519KeyPair();
    const encrypted = encryptCredentials("bG9naW4=", agent.publicKey);
    expect(decryptCredentials(encrypted, agent)).toBe("bG9naW4=");
    expect(() => decryptCredentials(encrypted, generateX25519KeyPair())).toThrow();
  });
});

describe("the dispatcher", () => {
  const buildMetadata = (second) => ({ namespace: "n", creationTimestamp: new Date(second * 1000).toISOString() });
  const buildPush = (spec = {}, status = {}) => ({
    metadata: buildMetadata(100),
    spec: { pod: "web", ...spec },
    status,
  });
  const buildRunningStatus = (name) => ({ name, state: { running: {} }, containerID: `containerd://id-${name}` });
  const buildPod = (names, { metadata, spec, status } = {}) => ({
    metadata: { ...buildMetadata(50), ...metadata },
    spec: { nodeName: "w1", containers: names.map((name) => ({ name })), ...spec },
    status: { containerStatuses: names.map(buildRunningStatus), ...status },
  });

  test("finds the node and the container", () => {
    expect(assignPush(buildPush(), buildPod(["a"]))).toMatchObject({ node: "w1", container: "a", containerID: "id-a" });
    expect(assignPush(buildPush({ container: "b" }), buildPod(["a", "b"])).containerID).toBe("id-b");
    const metadata = { annotations: { "kubectl.kubernetes.io/default-container": "b" } };
    expect(assignPush(buildPush(), buildPod(["a", "b"], { metadata })).containerID).toBe("id-b");
  });

  test.each([
    ["does not exist", buildPush(), undefined],
    ["is newer than this Push", buildPush(), buildPod(["a"], { metadata: buildMetadata(101) })],
    ["one of a, b", buildPush(), buildPod(["a", "b"])],
    ["has no container c", buildPush({ container: "c" }), buildPod(["a"])],
    [
      "is not running",
      buildPush(),
      buildPod(["a"], { status: { containerStatuses: [{ ...buildRunningStatus("a"), state: {} }] } }),
    ],
    ["user namespace", buildPush(), buildPod(["a"], { spec: { hostUsers: false } })],
  ])("rejects: %s", (cause, pushObject, podObject) => expect(() => assignPush(pushObject, podObject)).toThrow(cause));

  test("trusts a Push only if the policy and its binding were created well before it", () => {
    const checkAdmission = (...seconds) =>
      checkAdmitted(buildPush(), getPolicyEnforcementTime(...seconds.map((s) => s && { metadata: buildMetadata(s) })));
    expect(() => checkAdmission(10, 95)).not.toThrow();
    for (const times of [
      [10, 99],
      [200, 10],
      [10, undefined],
      [undefined, 10],
    ]) {
      expect(() => checkAdmission(...times)).toThrow("was not in force");
    }
  });

  test("fails early for an unresponsive agent, and for a busy one at the timeout", () => {
    const [unresponsive, queued] = [{}, { agentKey: "k" }].map((overrides) =>
      buildPush({}, { phase: "Pending", node: "w1", ...overrides }),
    );
    expect(() => checkTimeouts(unresponsive, 110_000, 600)).not.toThrow();
    expect(() => checkTimeouts(unresponsive, 200_000, 600)).toThrow("agent on node w1 does not answer");
    expect(() => checkTimeouts(queued, 200_000, 600)).not.toThrow();
    expect(() => checkTimeouts(queued, 701_000, 600)).toThrow("Not done after 600 s");
  });
});

describe("the layer", () => {
  function buildTar(...entries) {
    const tar = pack();
    for (const [name, content = "", overrides = {}] of entries) {
      tar.entry({ name, type: name.endsWith("/") ? "directory" : "file", ...overrides }, content);
    }
    tar.finalize();
    return buffer(tar);
  }

  async function* splitChunks(bytes, size) {
    for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size);
  }

  async function listEntryNames(bytes) {
    const [reader, names] = [extract(), []];
    reader.end(bytes);
    for await (const entry of reader) {
      names.push(entry.header.name);
      entry.resume();
    }
    return names;
  }

  test("omits mount points and the directories created for them, and nothing else", async () => {
    const long = `${"x".repeat(120)}/`;
    const points = ["/", "/etc/hosts", "/run/secrets/token", "/my\\040keys", `/${long}key`, "/own/key", "/full"];
    const mountinfo = points.map((point) => `1 2 0:3 / ${point} ro - tmpfs tmpfs rw\n`).join("");
    const tar = await buildTar(
      ["empty/"],
      ["etc/"],
      ["etc/.wh.motd"],
      ["etc/hosts"],
      ["full", "data"],
      ["my keys/"],
      ["own/", "", { mode: 0o700 }],
      ["own/key"],
      ["run/"],
      ["run/secrets/"],
      ["run/secrets/token/"],
      ["run/service.pid", "1"],
      [long],
      [`${long}key`],
    );
    const filtered = await buffer(withoutMountPoints(splitChunks(tar, 700), parseMountPoints(mountinfo)));
    expect(await listEntryNames(filtered)).toEqual([
      "empty/",
      "etc/",
      "etc/.wh.motd",
      "full",
      "own/",
      "run/",
      "run/service.pid",
    ]);
  });

  test("keeps every byte, those of a binary attribute too, at any chunk size", () =>
    fc.assert(
      fc.asyncProperty(
        fc.uint8Array({ maxLength: 2000, size: "max" }),
        fc.integer({ min: 7, max: 3000 }),
        async (data, size) => {
          const tar = await buildTar([
            "é",
            Buffer.from(data),
            { pax: { "SCHILY.xattr.security.capability": "BINARY" } },
          ]);
          tar.set([1, 0, 0xff, 0x0a, 0x80, 0x3d], tar.indexOf("BINARY"));
          expect((await buffer(withoutMountPoints(splitChunks(tar, size), ["proc"]))).equals(tar)).toBe(true);
        },
      ),
    ));

  test("is compressed in order, where that helps", async () => {
    const data = Buffer.concat([randomBytes(2 ** 21), Buffer.alloc(2 ** 22, "text"), randomBytes(1000)]);
    const compressed = await buffer(compressStream(splitChunks(data, 50_000)));
    expect(gunzipSync(compressed).equals(data)).toBe(true);
    expect(compressed.length).toBeLessThan(data.length / 2);
  });

  test("is rejected if it is truncated", async () => {
    const tar = await buildTar(["a", "x".repeat(2000)]);
    await expect(buffer(withoutMountPoints(splitChunks(tar.subarray(0, 1024), 512), []))).rejects.toThrow("ends early");
  });

  test("joins a Docker image's layers and settings in an OCI image", () => {
    const old = { mediaType: "application/vnd.docker.image.rootfs.diff.tar.gzip", digest: "a", size: 1, diffId: "A" };
    const top = { mediaType: "application/vnd.oci.image.layer.v1.tar+gzip", digest: "b", size: 2, diffId: "B" };
    const base = { config: { Entrypoint: ["run"], Env: ["A=1"] }, rootfs: { diff_ids: ["A"] }, history: [{}] };
    const config = buildImageConfig(base, [old, top], new Date());
    expect(JSON.parse(config)).toMatchObject({
      config: base.config,
      rootfs: { diff_ids: ["A", "B"] },
      history: [{}, {}],
    });
    const { layers } = JSON.parse(buildImageManifest(config, [old, top]));
    expect(layers.map(({ mediaType }) => mediaType)).toEqual([top.mediaType, top.mediaType]);
  });
});

test("the agent uses the node's proxy, with the node's exceptions", () => {
  const http = "http://me:a$b@proxy.example:3128";
  const spec = buildSpec({ proxy: { http, noProxy: ["corp.example"] } });
  const variables = parseProxyVariables(buildProxyFiles(spec)[0].content);
  expect(variables).toEqual(buildProxyEnv(spec));
  const getProxy = (host) => getProxyUrl(new URL(`https://${host}`), variables);
  for (const host of ["r.example", "notcorp.example", "198.51.100.7"]) expect(getProxy(host)).toBe(http);
  for (const host of ["10.96.3.4:5000", "r.shop.svc", "corp.example", "r.corp.example"])
    expect(getProxy(host)).toBeUndefined();
});
