import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { getStackUserName } from "../../components/contracts/identifiers.ts";
import { renderKubeconfig } from "../../components/pki/kubeconfig.ts";
import { createTempDirectory } from "./support/machine.ts";

const ACCESS = { server: "https://192.0.2.1:6443", ca: "ca", cert: "cert", key: "key" };
const RESOURCE_PROPS = { step: "Teardown", format: 1, clusterId: "0123456789abcdef" };

test.for([
  ["check({}, step)", "ends"],
  ["read('id', step)", "ends"],
  ["remove({ ...step, step: 'Readiness' })", "ends"],
  ["check({}, step)", "is killed"],
])("after %s, only the cluster's kubeconfig copies are deleted when the run %s", async ([call, end]) => {
  const directory = createTempDirectory();
  const files = {
    kubeconfig1: renderKubeconfig("dev", ACCESS, getStackUserName("fedcba9876543210")),
    kubeconfig2: renderKubeconfig("dev", ACCESS),
    "kubeconfig3.saved": renderKubeconfig("dev", ACCESS, getStackUserName(RESOURCE_PROPS.clusterId)),
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(`${directory}/${name}`, content);
  mkdirSync(`${directory}/kubeconfig4`);
  const unrelatedFiles = readdirSync(directory);

  const script = `const steps = await import("openstack-k8s/lifecycle"), step = ${JSON.stringify(RESOURCE_PROPS)};
    await steps.${call}; console.log("running"); setInterval(() => {}, 1000);`;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", script], { env: { TMPDIR: directory } });
  await once(child.stdout, "data");
  for (const name of ["kubeconfig5", "kubeconfig6"]) writeFileSync(`${directory}/${name}`, files["kubeconfig3.saved"]);
  if (end === "ends") child.stdin.end();
  else child.kill("SIGKILL");
  await once(child, "exit");
  await expect.poll(() => readdirSync(directory), { timeout: 10_000 }).toEqual(unrelatedFiles);
});
