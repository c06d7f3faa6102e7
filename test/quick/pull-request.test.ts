import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { METADATA_KEYS } from "../../components/contracts/identifiers.ts";
import { describePlan } from "../../components/plan/describe.ts";
import { COMMENT_MARKER, renderComment } from "../../tools/pull-request/comment.ts";
import { buildReport, collectSecrets, maskReport } from "../../tools/pull-request/report.ts";
import { triageStacks } from "../../tools/pull-request/triage.ts";
import { createTempDirectory } from "./support/machine.ts";
import {
  commitDetached,
  commitFiles,
  createRepository,
  createWorkflowRun,
  runGit,
  startFakeGitHub,
} from "./support/pull-request.ts";

const STACK_FILE = "Pulumi.prod.yaml";
const SECURE = "{ secure: 'v1:AAAA:BBBB' }";
const BASE = `encryptionsalt: v1:CCCC
config:
  openstack:cloud: prod
  kubernetesVersion: 1.34.3
  image: debian-13
  flavor: m1.medium
  api: { allowedCidrs: [198.51.100.0/24] }
  backup:
    endpoint: https://s3.example
    bucket: backups
    accessKeyId: id
    secretAccessKey: ${SECURE}
    passphrase: { secure: 'v1:DDDD:EEEE' }
  minionPools:
    web: { count: 2 }
`;
const editStackFile = (from, to) => ({ [STACK_FILE]: BASE.replace(from, to) });
const appendSetting = (line) => ({ [STACK_FILE]: `${BASE}  ${line}\n` });
const SCALED_UP = editStackFile("count: 2", "count: 3");

function triageCommit(directory, head, isFork = false) {
  vi.stubEnv("GIT_DIR", `${directory}/.git`);
  onTestFinished(() => void vi.unstubAllEnvs());
  return triageStacks({ base: "main", head, isFork, stacks: ["prod"] });
}

function triageFiles(files, isFork = false) {
  const directory = createRepository({ [STACK_FILE]: BASE, "index.ts": "" });
  return triageCommit(directory, commitDetached(directory, files), isFork);
}

describe("a pull request", () => {
  test.each([
    ["a count", SCALED_UP],
    ["a version", editStackFile("1.34.3", "v1.34.4")],
    ["an addon", appendSetting("addons: { monitoring: true, ingress: { replicas: 3 } }")],
    [
      "only spelling",
      { [STACK_FILE]: `\ufeff${BASE.replace("  image", "  openstack-k8s:image")}`.replaceAll("\n", "\r\n") },
    ],
    ["only docs and tests", { "README.md": "", "docs/a.png": "", "test/a.ts": "" }],
  ])("that changes %s is previewed at once, by the base's code", (_, files) => {
    expect(triageFiles(files)).toMatchObject([{ stack: "prod", route: "preview", tree: "main" }]);
  });

  test.each([
    ["index.ts changed", { "index.ts": "// new" }],
    ["Pulumi.yaml changed", { "Pulumi.yaml": "name: other" }],
    ["Pulumi.prod.json changed", { "Pulumi.prod.json": "{}" }],
    ["clouds.yaml changed", { "clouds.yaml": "" }],
    [".npmrc changed", { ".npmrc": "" }],
    ["secretsprovider changed", { [STACK_FILE]: `secretsprovider: hashivault://key\n${BASE}` }],
    ["environment[0] changed", { [STACK_FILE]: `environment: [team/other]\n${BASE}` }],
    ["encryptionsalt changed", editStackFile("v1:CCCC", "v1:FFFF")],
    ["openstack:cloud changed", editStackFile("cloud: prod", "cloud: other")],
    ["openstack:authUrl changed", appendSetting("openstack:authUrl: https://keystone.example")],
    ["kubernetes:kubeconfig changed", appendSetting("kubernetes:kubeconfig: other")],
    ["backup.endpoint changed", editStackFile("s3.example", "other.example")],
    ["restore changed", appendSetting("restore: prod-1")],
    ["mirrors.files changed", appendSetting("mirrors: { files: https://mirror.example }")],
    ["addons.helm.shop.repository changed", appendSetting("addons: { helm: { shop: { repository: ./charts } } }")],
    ["proxy.http changed", appendSetting(`proxy: '{"http": "http://proxy.example:3128"}'`)],
    [
      "addons.ingress.gatewayApi.url changed",
      appendSetting("addons: { ingress: { gatewayApi: { url: https://a.example } } }"),
    ],
    ["minionPools.web.cloudInit[0] changed", editStackFile("count: 2", 'count: 2, cloudInit: ["#!/bin/sh"]')],
    ["flavor has a new or moved secure value", editStackFile("m1.medium", SECURE)],
    [
      "minionPools.web.labels.a has a new or moved secure value",
      editStackFile("count: 2", `count: 2, labels: { a: ${SECURE} }`),
    ],
    [
      "ntpServers[0] has a new or moved secure value",
      { [STACK_FILE]: `${BASE.replace(SECURE, `&s ${SECURE}`)}  ntpServers: [*s]` },
    ],
    ["Pulumi.prod.yaml is not a regular file", { [STACK_FILE]: { link: "README.md" } }],
  ])("waits for approval when %s", (reason, files) => {
    expect(triageFiles(files)).toMatchObject([{ route: "approval", reasons: [reason] }]);
  });

  test("gives Pulumi the validated values, and none of its own text", () => {
    const [{ file }] = triageFiles(
      editStackFile("web: { count: 2 }", "web: &web { count: 03 } # remark\n    db: { <<: *web }"),
    );
    expect(JSON.parse(file)).toMatchObject({
      encryptionsalt: "v1:CCCC",
      config: {
        "openstack:cloud": "prod",
        "openstack-k8s:backup": { secretAccessKey: { secure: "v1:AAAA:BBBB" } },
        "openstack-k8s:minionPools": { web: { count: 3 }, db: { count: 3 } },
      },
    });
  });

  test("is validated as merged, so later changes of the base are neither reverted nor attributed to it", () => {
    const directory = createRepository({ [STACK_FILE]: BASE });
    const head = commitDetached(directory, SCALED_UP);
    commitFiles(directory, { "index.ts": "", ...editStackFile("cloud: prod", "cloud: moved") });
    const [{ route, file }] = triageCommit(directory, head);
    expect([route, JSON.parse(file).config["openstack:cloud"]]).toEqual(["preview", "moved"]);
    commitFiles(directory, editStackFile("count: 2", "count: 4"));
    expect(triageCommit(directory, head)).toMatchObject([
      { route: "refused", reasons: [expect.stringContaining("conflicts")] },
    ]);
  });

  test.each([
    ["refused", "minionPools.web.count is -1", editStackFile("count: 2", "count: -1")],
    ["refused", /^Pulumi\.prod\.yaml is not valid YAML/, appendSetting('a: "b')],
    ["refused", "limit of 1 MiB", appendSetting(`#${"x".repeat(2 ** 20)}`)],
    ["skipped", "destroys nothing", { [STACK_FILE]: null }],
  ])("is %s with the message %s", (route, message, files) => {
    const [decision] = triageFiles(files);
    expect(decision.route).toBe(route);
    expect(decision.reasons.join("\n")).toMatch(message);
  });

  test("from a fork is only checked, whatever it changes", () => {
    const listRoutes = (files) => triageFiles(files, true).map(({ stack, route, tree }) => [stack, route, tree]);
    expect(listRoutes({ ...SCALED_UP, "index.ts": "// new", "Pulumi.new.yaml": "config: {}" })).toEqual([
      ["prod", "checked", undefined],
      ["new", "refused", undefined],
    ]);
    expect(listRoutes({ [STACK_FILE]: { link: "README.md" } })).toEqual([["prod", "skipped", undefined]]);
  });
});

describe("the comment", () => {
  const buildNodeEntry = (id, action, reason) => [id, { nodeSpec: { id }, action, reason }];
  const plan = describePlan({
    nodes: new Map([
      buildNodeEntry("web-0", "roll", "image changed"),
      buildNodeEntry("db-0", "add"),
      buildNodeEntry("db-1", "repair", "it is lost"),
    ]),
    removed: [{ name: "prod-node-a", metadata: { [METADATA_KEYS.nodeId]: "web-1" } }],
    removedVolumes: [],
    notes: [],
    restoring: true,
  });
  const buildUrn = (type, name) => `urn:pulumi:prod::openstack-k8s::openstack-k8s:index:Cluster$${type}::${name}`;
  const digest = {
    config: { "openstack-k8s:image": "a-value" },
    diagnostics: [{ severity: "info", message: `${plan.join("\n")}\n` }],
    steps: [
      { op: "create", urn: buildUrn("openstack:networking/port:Port", "db-0"), newState: { inputs: { a: "a-value" } } },
      { op: "replace", urn: buildUrn("openstack:compute/instance:Instance", "web-0"), replaceReasons: ["imageId"] },
      { op: "delete", urn: buildUrn("kubernetes:apps/v1:Deployment", "traefik") },
    ],
  };
  const render = (...outcomes) => renderComment({ head: "abc", isFork: false, isFinal: true, outcomes });
  const buildOutcome = (stack, report) => ({ stack, route: "preview", reasons: [], report });

  test("lists destructive changes first, reports no failed preview as safe, and shows no value", () => {
    const text = render(
      buildOutcome("staging", buildReport({}, true)),
      buildOutcome("prod", buildReport(digest, true)),
      buildOutcome("edge", buildReport({}, false)),
    );
    const [summary, ...rest] = text.split("###");
    expect(summary.split("\n").filter(Boolean)).toEqual([
      COMMENT_MARKER,
      "## Rolled or deleted",
      "**In `prod`:**",
      "```text",
      ...plan.slice(0, 4),
      "delete Deployment traefik",
      "replace Instance web-0 (imageId)",
      "```",
      "Nothing in `staging`.",
      "Not known for `edge`: see below.",
    ]);
    expect(rest[1]).toMatch(/1 node to add: db-0.*create Port db-0/s);
    expect(text).not.toContain("a-value");
  });

  test("fits GitHub's limit, and keeps a pull request's text inside its fence", () => {
    const lines = Array(5000).fill(`x\r\`\`\`\`\n@everyone ${"y".repeat(900)}`);
    const report = { succeeded: true, losses: lines, messages: lines, changes: lines };
    const text = render(buildOutcome("a", report), buildOutcome("b", report));
    expect(text.length).toBeLessThan(65_536);
    expect(text).toContain("more lines");
    expect(text.replace(/^```text$.*?^```$/gms, "")).not.toMatch(/@everyone|```/);
  });

  test("masks the job's own secrets", () => {
    const CLOUDS_YAML = "clouds: { prod: { auth: { username: previewer, password: 'p@ss word 1' } } }";
    const secrets = collectSecrets({ CLOUDS_YAML, PULUMI_CONFIG_PASSPHRASE: "open-sesame", HOME: "/home/runner" });
    const message = "previewer p@ss word 1 p%40ss%20word%201 open-sesame /home/runner";
    expect(maskReport(buildReport({ diagnostics: [{ severity: "error", message }] }, false), secrets).messages).toEqual(
      ["previewer [secret] [secret] [secret] /home/runner"],
    );
  });
});

describe("the workflow", () => {
  test("edits its own one comment, and runs changed code only in an environment that requires approval", async () => {
    const otherComments = Array.from({ length: 100 }, (_, id) => ({
      id,
      user: { login: "someone" },
      body: COMMENT_MARKER,
    }));
    const api = await startFakeGitHub([...otherComments]);
    const directory = createRepository({ [STACK_FILE]: BASE });
    const run = createWorkflowRun({
      directory,
      head: commitDetached(directory, { "index.ts": "" }),
      api,
      stacks: "prod",
    });

    expect(await run.triage()).toEqual([{ stack: "prod", environment: "prod-approval" }]);
    expect(api.comments[100].body).toMatch(/waits for approval in `prod-approval`.*index\.ts changed/s);
    const [preview, report] = await Promise.all([run.preview("prod-preview"), run.report()]);
    expect(preview).toEqual({ status: 1, log: expect.stringContaining("may not be previewed") });
    expect(report.status).toBe(1);
    expect(api.comments.map(({ body }) => body)).toEqual([
      ...Array(100).fill(COMMENT_MARKER),
      expect.stringContaining("No preview."),
    ]);
  });

  test("fetches a fork's commit, and starts no job for it", async () => {
    const origin = createRepository({ [STACK_FILE]: BASE });
    const directory = createTempDirectory();
    runGit(directory, "clone", "--quiet", `file://${origin}`, ".");
    const head = commitDetached(origin, SCALED_UP);
    runGit(origin, "update-ref", "refs/pull/7/head", head);
    const api = await startFakeGitHub();
    expect(await createWorkflowRun({ directory, head, api, stacks: "prod", from: "other/clusters" }).triage()).toEqual(
      [],
    );
    expect(api.comments[0].body).toContain("It passes `check`. A fork gets no preview.");
  });

  test("checks out only the base, and gives no job both secrets and write permission", () => {
    const { jobs } = parse(readFileSync(".github/workflows/preview.yml", "utf8"));
    for (const job of Object.values(jobs)) {
      const checkouts = job.steps.filter(({ uses }) => uses?.startsWith("actions/checkout"));
      expect(checkouts.map((step) => step.with)).toEqual([{ "fetch-depth": 0, "persist-credentials": false }]);
      const hasSecrets = JSON.stringify(job).includes("secrets.");
      expect([hasSecrets, "environment" in job]).toEqual(Array(2).fill(job === jobs.preview));
      expect(Object.values(job.permissions).includes("write")).toBe(!hasSecrets);
    }
  });
});
