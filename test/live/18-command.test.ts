// Lab extras: s3
import { X509Certificate } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { kubectl, LAB_STATE, runCommand, tryCommand } from "./support/commands.ts";
import { BACKUP_SETTINGS, listStoredBackups, startS3 } from "./support/s3.ts";
import { listMinions, runCli, tryCli, up, writeStackConfig } from "./support/stack.ts";

const directory = mkdtempSync(`${LAB_STATE}/command-`);
const getJson = async (...args) => JSON.parse(await runCli(...args, "--json"));
let stack;

beforeAll(async () => {
  stack = await up();
});
afterAll(() => rmSync(directory, { recursive: true }));

test("status exits 0 for a healthy cluster, and lists its nodes and etcd members", async () => {
  await expect.poll(() => getJson("status")).toMatchObject({ isHealthy: true, findings: [] });
  const table = await runCli("status");
  for (const { name, pool, index } of stack.nodes) {
    expect(table).toMatch(new RegExp(`^${name} +${pool}-${index} +\\S+ +Ready +1\\.\\d+\\.\\d+ +\\d+[smh] +-$`, "m"));
  }
  expect(table).toMatch(/^etcd members: +dev-node-\w+, dev-node-\w+, dev-node-\w+$/m);
});

test("status shows a pending roll, and exits 1 with a finding's remedy", async () => {
  const [{ name }] = listMinions(stack);
  writeStackConfig({ minionPools: { default: { flavor: "m1.medium" } } });
  await kubectl("cordon", name);
  onTestFinished(() => kubectl("uncordon", name));
  const { code, stdout } = await tryCli("status");
  writeStackConfig({});
  expect(stdout).toMatch(new RegExp(`^${name} .* Ready,SchedulingDisabled .* flavor changed$`, "m"));
  expect(stdout).toContain(`Run \`kubectl uncordon ${name}\``);
  expect(code).toBe(1);
});

test("status rejects another project's credentials", async () => {
  const env = { ...process.env, OS_CLOUD: "other" };
  const { code, output } = await tryCommand("node", ["cli/main.ts", "status", "--stack", "dev"], { env });
  expect([code, output]).toEqual([1, expect.stringMatching(/^The cluster is in project \w+.*but the credentials/)]);
});

test("kubeconfig prints the stack's output, and with --ttl a short-lived administrator", async () => {
  expect(await runCli("kubeconfig")).toBe(stack.kubeconfig.trim());
  const text = await runCli("kubeconfig", "--ttl", "10m");
  const { validToDate } = new X509Certificate(atob(parse(text).users[0].user["client-certificate-data"]));
  expect(Math.ceil((validToDate.getTime() - Date.now()) / 120_000)).toBe(5);
  writeFileSync(`${directory}/kubeconfig`, text);
  expect(await runCommand("kubectl", ["--kubeconfig", `${directory}/kubeconfig`, "auth", "can-i", "*", "*"])).toBe(
    "yes",
  );
});

test("logs reads whole logs through the API, and the steps' states from the console", async () => {
  const fromApi = await getJson("logs", "default-0");
  expect(fromApi).toMatchObject({ node: listMinions(stack)[0].name, source: "api" });
  expect(fromApi.steps.find(({ name }) => name === "join").lines.join()).toContain("This node has joined the cluster");
  const fromConsole = await getJson("logs", fromApi.node, "--source", "console");
  expect(fromConsole.steps).toContainEqual({ name: "join", state: "succeeded", lines: [] });
});

test("backup creates, lists and verifies, and extracts with no stack", async () => {
  const stopS3 = await startS3();
  onTestFinished(async () => {
    await up().finally(stopS3);
  }, 600_000);
  await up({ backup: BACKUP_SETTINGS });
  const { name } = await getJson("backup", "create");
  const names = await listStoredBackups();
  expect(names.length).toBeGreaterThan(1);
  expect(names.slice(1)).toContain(name);
  expect((await getJson("backup", "list")).map((backup) => backup.name)).toEqual(names);
  expect(await runCli("backup", "verify", name)).toMatch(/is intact: .* on Kubernetes v?1\.\d+/);
  expect((await getJson("status")).cluster.lastBackupAt).toMatch(/^\d{4}-/);

  const env = {
    PATH: "",
    AWS_ACCESS_KEY_ID: BACKUP_SETTINGS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: BACKUP_SETTINGS.secretAccessKey,
    OPENSTACK_K8S_BACKUP_PASSPHRASE: BACKUP_SETTINGS.passphrase,
  };
  const flags = [
    "--endpoint",
    BACKUP_SETTINGS.endpoint,
    "--bucket",
    BACKUP_SETTINGS.bucket,
    "--output",
    `${directory}/extracted`,
  ];
  await runCommand(process.execPath, ["cli/main.ts", "backup", "extract", ...flags], { env });
  const ca = atob(parse(stack.kubeconfig).clusters[0].cluster["certificate-authority-data"]);
  expect(readFileSync(`${directory}/extracted/pki/ca.crt`, "utf8")).toBe(ca);
  expect(readFileSync(`${directory}/extracted/snapshot.db`).includes(`/registry/minions/${stack.nodes[0].name}`)).toBe(
    true,
  );
});
