/** The preview workflow's own script, and the list of downloads, against the running cluster. */
import { readFileSync, symlinkSync } from "node:fs";
import { resolve } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { createTempDirectory } from "../quick/support/machine.ts";
import { commitDetached, commitFiles, createWorkflowRun, startFakeGitHub } from "../quick/support/pull-request.ts";
import { get, LAB_STATE, listResources, onServer, runCommand } from "./support/commands.ts";
import { up } from "./support/stack.ts";

const STACK_FILE = "Pulumi.dev.yaml";
const TEST_PASSWORD = "planted-password-of-the-gateway";

let stack;
beforeAll(async () => {
  stack = await up();
});

/** This checkout as a base branch, whose stack file has a secret that changes no resource. */
async function createBaseBranch() {
  const directory = createTempDirectory();
  await runCommand("scripts/snapshot", [directory]);
  symlinkSync(resolve("node_modules"), `${directory}/node_modules`);
  const key = "addons.gateway.password";
  await runCommand("pulumi", ["config", "set", "--stack", "dev", "--secret", "--path", key, TEST_PASSWORD], {
    cwd: directory,
  });
  const text = readFileSync(`${directory}/${STACK_FILE}`, "utf8");
  commitFiles(directory, { [STACK_FILE]: text });
  return { directory, file: parse(text) };
}

/** The jobs in the workflow's order, with a credential that can only read. */
async function runWorkflow(directory, files, api) {
  const secrets = {
    ...process.env,
    OS_CLOUD: "reader",
    CLOUDS_YAML: readFileSync(process.env.OS_CLIENT_CONFIG_FILE, "utf8"),
  };
  const workflow = createWorkflowRun({
    directory,
    head: commitDetached(directory, files),
    api,
    stacks: "dev",
    secrets,
  });
  const [{ environment }] = await workflow.triage();
  const announced = api.comments[0].body;
  const preview = await workflow.preview(environment);
  const report = await workflow.report();
  expect([preview.status, report.status], preview.log + report.log).toEqual([0, 0]);
  expect(api.comments).toHaveLength(1);
  const comment = api.comments[0].body;
  for (const secret of [TEST_PASSWORD, "PRIVATE KEY", parse(stack.kubeconfig).users[0].user["client-key-data"]]) {
    expect(announced + preview.log + report.log + comment).not.toContain(secret);
  }
  return { environment, announced, comment };
}

async function snapshotState() {
  const cloud = ["server", "port", "floating ip", "security group rule"].map(async (kind) =>
    (await listResources(...kind.split(" "))).map(({ ID }) => ID).sort(),
  );
  const objects = get("deployments,daemonsets,services", "--all-namespaces").then(({ items }) =>
    items.map(({ metadata, spec }) => [metadata.uid, spec]),
  );
  const nodes = get("nodes").then(({ items }) => items.map(({ metadata, spec }) => [metadata.labels, spec]));
  return Promise.all([runCommand("pulumi", ["stack", "export", "--stack", "dev"]), objects, nodes, ...cloud]);
}

test("pull requests get one comment with deletions first, and their previews change nothing", async () => {
  const [{ directory, file }, api, before] = await Promise.all([
    createBaseBranch(),
    startFakeGitHub(),
    snapshotState(),
  ]);

  const config = {
    ...file.config,
    "openstack-k8s:minionPools": { default: { count: 1, flavor: "m1.medium" } },
    "openstack-k8s:addons": { ...file.config["openstack-k8s:addons"], dns: { replicas: 1 } },
  };
  const settings = await runWorkflow(directory, { [STACK_FILE]: stringify({ ...file, config }) }, api);
  expect(settings.environment).toBe("dev-preview");
  const [summary, details] = settings.comment.split("### `dev`");
  expect(summary).toMatch(/1 node to drain and remove: .*\(default-1\)/);
  expect(summary).toMatch(/1 node to roll.*flavor changed.*\(default-0\)/);
  expect(summary).toMatch(/^delete Instance \S*default-1$/m);
  expect(summary).toMatch(/^replace Instance \S*default-0\b/m);
  expect(summary).not.toMatch(/Instance \S*control-plane/);
  expect(details).toMatch(/^update Deployment \S*coredns/m);

  const program = `${readFileSync("index.ts", "utf8")}\n(await import("@pulumi/pulumi")).log.warn("The new code ran");\n`;
  const code = await runWorkflow(directory, { "index.ts": program }, api);
  expect(code.environment).toBe("dev-approval");
  expect(code.announced).toMatch(/waits for approval.*index\.ts changed/s);
  expect(code.comment).toMatch(/Nothing in `dev`.*The new code ran/s);

  expect(await snapshotState()).toEqual(before);
});

test("the list of downloads has every image that the cluster runs, and every file that was fetched for it", async () => {
  const lines = (await runCommand("node", ["cli/main.ts", "downloads", STACK_FILE]))
    .split("\n")
    .map((line) => line.split(" "));
  const listNames = (expectedKind) => lines.filter(([kind]) => kind === expectedKind).map(([, name]) => name);

  const pods = (await get("pods", "--namespace", "kube-system")).items;
  const running = pods.flatMap(({ spec }) => [...spec.containers, ...(spec.initContainers ?? [])]).map((c) => c.image);
  running.push(await onServer(stack.nodes[0].name, "ctr --namespace k8s.io images list --quiet | grep -m 1 /pause:"));
  expect(running.join()).toContain("/etcd:");
  expect(listNames("image")).toEqual(expect.arrayContaining([...new Set(running)]));

  // The log also has the requests of earlier scenarios, which ran other releases. The newest boot is this cluster's.
  const fetched = [...readFileSync(`${LAB_STATE}/log/files.log`, "utf8").matchAll(/"GET \/(\S+) [^"]*" 200 /g)];
  const paths = fetched.map(([, path]) => path);
  const upstream = paths.filter((path) => /^[\w.]+\.\w+\/.*[^/]$/.test(path));
  const newest = new Map(upstream.map((path) => [path.replace(/\d+\.\d+\.\d+/g, ""), `https://${path}`]));
  const forDefaults = [...newest.values()].filter((url) => !url.includes("/kube-controller-manager"));
  expect(forDefaults.join()).toMatch(/kubelet/);
  expect(listNames("file")).toEqual(expect.arrayContaining(forDefaults));
  for (const name of listNames("package")) expect(paths.join()).toContain(`debian/pool/trixie/${name}_`);
});
