/** Measures a claim's latency from pod readiness to Bound, and a 100 MB Push against nerdctl. */
import { copyFileSync } from "node:fs";
import { apply, get, kubectl, LAB_STATE, onServer, runCommand } from "../live/support/commands.ts";
import { buildPod, startPods } from "../live/support/objects.ts";
import { listMinions, up } from "../live/support/stack.ts";
import { waitForCondition } from "../live/support/traffic.ts";
import { TOOLS_DIRECTORY } from "./support/lab.ts";

const REGISTRY = "203.0.113.1:5000";
const PUSHES_PATH = "/apis/openstack-k8s.io/v1alpha1/namespaces/default/pushes";
const NERDCTL = "/var/lib/kubelet/nerdctl --namespace k8s.io --insecure-registry";

async function measureClaim(results, name) {
  const ready = waitForCondition("Ready", "pods", "--namespace=load-balancers", "-l", "openstack-k8s.io/claim");
  const bound = waitForCondition("Bound", "lbc");
  await apply({ apiVersion: "openstack-k8s.io/v1", kind: "LoadBalancerClaim", metadata: { name }, spec: {} });
  results.add("a claim from Ready to Bound, s", ((await bound) - (await ready)) / 1000);
  await kubectl("delete", "lbc", name);
  await kubectl("wait", "--for=delete", "pods", "--namespace=load-balancers", "-l", "openstack-k8s.io/claim");
}

async function measurePush(results, name, node) {
  const id = (await get("pod", "work")).status.containerStatuses[0].containerID.split("//")[1];
  const image = `${REGISTRY}/bench/${name}`;
  // New bytes each time, so that the registry never has the layer.
  const writeRandomFile = () =>
    kubectl("exec", "work", "--", "sh", "-c", "head -c 100000000 /dev/urandom > /change; sync");
  await writeRandomFile();
  const pushSeconds = await results.measureTime("Push", async () => {
    const spec = { pod: "work", image: `${image}:push`, plainHTTP: true };
    const input = JSON.stringify({ apiVersion: "openstack-k8s.io/v1alpha1", kind: "Push", metadata: { name }, spec });
    // Raw, since kubectl's own discovery and validation are no part of a Push.
    await runCommand("kubectl", ["create", "--raw", PUSHES_PATH, "--filename", "-"], { input });
    await kubectl("wait", `push/${name}`, "--for=jsonpath={.status.phase}=Succeeded", "--timeout=90s");
  });
  await writeRandomFile();
  const nerdctlSeconds = await results.measureTime("nerdctl commit and push", () =>
    onServer(node, `${NERDCTL} commit ${id} ${image}:nerdctl; ${NERDCTL} push ${image}:nerdctl`),
  );
  results.add("Push / nerdctl", pushSeconds / nerdctlSeconds);
}

export default async function (results) {
  const [{ name, serverId }] = listMinions(await up({ addons: { loadBalancers: true, kubepush: true } }));
  copyFileSync(`${TOOLS_DIRECTORY}/nerdctl`, `${LAB_STATE}/nova/instances/${serverId}/var/lib/kubelet/nerdctl`);
  await startPods(buildPod("work", { nodeName: name }));
  for (const round of results.rounds) {
    await measureClaim(results, `bench-${round}`);
    await measurePush(results, `bench-${round}`, name);
  }
  await kubectl("delete", "pod,push", "--all");
}
