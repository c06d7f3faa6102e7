// Lab extras: kube-bench
/** kube-bench on nodes with the settings of Pulumi.prod.yaml, less its sizes, zones and addresses. */
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { onServer } from "./support/commands.ts";
import { destroy, listControlPlanes, listMinions, up } from "./support/stack.ts";

const BENCHMARK = "cis-2.0";
const { config } = parse(readFileSync("Pulumi.prod.yaml", "utf8"));
const getSetting = (key) => config[`openstack-k8s:${key}`];
/** The checks in the security page's table of exceptions. */
const EXCEPTIONS = readFileSync("docs/security.md", "utf8").match(/(?<=^\| )\d\.\d+\.\d+/gm);
let stack;

beforeAll(async () => {
  await destroy();
  stack = await up({
    api: { audit: getSetting("api").audit },
    podSecurity: getSetting("podSecurity"),
    kubelet: getSetting("kubelet"),
    controlPlane: { count: 1, apiServer: getSetting("controlPlane").apiServer },
    minionPools: { default: { count: 1 } },
  });
});
afterAll(destroy);

async function runBenchmark({ name }, targets) {
  const report = await onServer(
    name,
    `cd $(mktemp -d); curl --silent --fail http://203.0.113.1:8080/kube-bench.tar | tar -x
    ./kube-bench run --config-dir cfg --benchmark ${BENCHMARK} --targets ${targets} --json`,
  );
  const checks = JSON.parse(report).Controls.flatMap(({ tests }) => tests.flatMap(({ results }) => results));
  return checks.filter(({ scored }) => scored);
}

const listFailures = (checks) => checks.filter(({ status }) => status !== "PASS");

test("a control plane passes every automated check but the documented exceptions", async ({ annotate }) => {
  const checks = await runBenchmark(listControlPlanes(stack)[0], "master,etcd,controlplane,node");
  await annotate(`${checks.length} checks`);
  expect(checks.length).toBeGreaterThan(55);
  const failures = listFailures(checks);
  expect(
    failures.map((check) => check.test_number),
    JSON.stringify(failures),
  ).toEqual(EXCEPTIONS);
});

test("a minion passes every automated check", async ({ annotate }) => {
  const checks = await runBenchmark(listMinions(stack)[0], "node");
  await annotate(`${checks.length} checks`);
  expect(checks.length).toBeGreaterThan(10);
  expect(listFailures(checks)).toEqual([]);
});
