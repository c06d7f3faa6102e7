import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { expectEmptyProject } from "./support/cloud.ts";
import { isReady, listResources, runCommand } from "./support/commands.ts";
import { createGitSnapshot, createProjectDirectory, installExample, packTarball } from "./support/library.ts";
import { destroy } from "./support/stack.ts";

/** Waits until all `runs` settle, so that no cleanup conflicts with a run that still holds its lock. */
async function awaitAll(...runs) {
  await Promise.allSettled(runs);
  return Promise.all(runs);
}

async function expectApp(app) {
  const { url } = await app.outputs();
  await expect.poll(async () => (await fetch(url, { signal: AbortSignal.timeout(3000) })).text()).toBe("hello\n");
}

async function expectCustom(custom, directory) {
  const { kubeconfig } = await custom.outputs();
  writeFileSync(`${directory}/kubeconfig`, kubeconfig, { mode: 0o600 });
  const get = async (...args) =>
    JSON.parse(await runCommand("kubectl", ["--kubeconfig", `${directory}/kubeconfig`, "get", "-o", "json", ...args]))
      .items;
  const [nodes, pods] = await Promise.all([get("nodes"), get("pods", "--namespace", "hello")]);

  const addresses = nodes.map(({ status }) => status.addresses.find(({ type }) => type === "InternalIP").address);
  expect(addresses).toEqual(Array(2).fill(expect.stringMatching(/^10\.20\.0\./)));
  const batch = nodes.find(({ metadata }) => metadata.labels.work === "batch");
  expect(batch.spec.taints).toEqual([{ key: "dedicated", value: "batch", effect: "NoSchedule" }]);
  expect(pods.map((pod) => [pod.spec.nodeName, isReady(pod)])).toEqual([[batch.metadata.name, true]]);
}

test("two programs outside the checkout, from the tarball and from a git URL, share a project and leave it empty", async () => {
  const directory = createProjectDirectory();
  const [app, custom] = await awaitAll(
    packTarball(directory).then((source) => installExample(directory, "app", source)),
    createGitSnapshot(directory).then((source) => installExample(directory, "custom", source)),
    destroy(),
  );
  expect(JSON.parse(await app.npx("openstack-k8s", "check", "Pulumi.app.yaml")).name).toBe("app");
  expect(await custom.npx("openstack-k8s", "downloads", "Pulumi.custom.yaml")).toContain("package keepalived");

  try {
    await awaitAll(app.pulumi("up", "--yes"), custom.pulumi("up", "--yes"));
    await awaitAll(expectApp(app), expectCustom(custom, directory));
    // One router each: the custom cluster uses its program's.
    expect([(await listResources("router")).length, (await listResources("server")).length]).toEqual([2, 4]);

    await custom.pulumi("preview", "--expect-no-changes");
    await custom.pulumi("destroy", "--yes", "--skip-preview");
    await expectApp(app);
  } finally {
    await awaitAll(...[app, custom].map(({ pulumi }) => pulumi("destroy", "--yes", "--skip-preview")));
  }
  await expectEmptyProject();
});
