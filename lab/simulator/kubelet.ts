/** A fake kubelet that implements only what the control plane observes. It runs nothing, and reports pods Ready. */
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import type { Node, Pod } from "kubernetes-types/core/v1.js";
import { isConditionTrue, type KubeObject, Kubernetes } from "../../components/clients/kubernetes/client.ts";
import { Informer } from "../../components/clients/kubernetes/informer.ts";
import { requestCertificate, retryWhileServerExists } from "./certificates.ts";
import type { SimulatedServer } from "./server.ts";

const KUBELET_PORT = 10250;
const NODES_PATH = "/api/v1/nodes";
const LEASES_PATH = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";

const getMicroTime = (): string => new Date().toISOString().replace("Z", "000Z");
const buildTrueCondition = (type: string) => ({ type, status: "True", lastTransitionTime: getMicroTime() });

function buildNode({ name, address, labels, taints }: SimulatedServer): Node {
  const capacity = { cpu: "2", memory: "2Gi", pods: "110" };
  return {
    metadata: { name, labels: { ...labels, "kubernetes.io/hostname": name, "kubernetes.io/os": "linux" } },
    spec: { taints },
    status: {
      addresses: [{ type: "InternalIP", address }],
      capacity,
      allocatable: capacity,
      conditions: [{ ...buildTrueCondition("Ready"), lastHeartbeatTime: getMicroTime() }],
      daemonEndpoints: { kubeletEndpoint: { Port: KUBELET_PORT } },
    },
  };
}

/** Calls `handleObject` once per version of each matching object. A failed call is retried on the next event. */
function watchObjects<T extends KubeObject>(
  kube: Kubernetes,
  collection: string,
  fieldSelector: string,
  handleObject: (object: T) => Promise<unknown>,
): void {
  const handledVersions = new Set<string>();
  const objects: Informer<T> = new Informer(kube, collection, { fieldSelector }, () => {
    for (const object of objects.values()) {
      const version = `${object.metadata?.uid} ${object.metadata?.resourceVersion}`;
      if (handledVersions.has(version)) continue;
      handledVersions.add(version);
      handleObject(object).catch(() => handledVersions.delete(version));
    }
  });
}

async function simulatePod(kube: Kubernetes, { metadata = {}, status }: Pod): Promise<unknown> {
  const path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
  if (metadata.deletionTimestamp) return kube.delete(`${path}?gracePeriodSeconds=0`);
  if (isConditionTrue(status?.conditions)) return;
  const conditions = ["PodScheduled", "Initialized", "ContainersReady", "Ready"].map(buildTrueCondition);
  return kube.patch(`${path}/status`, { status: { phase: "Running", conditions } });
}

/** After a late lease renewal the control plane marks the Node not ready, and only its kubelet resets that. */
async function restoreNodeReadiness(kube: Kubernetes, server: SimulatedServer, { status }: Node): Promise<unknown> {
  if (isConditionTrue(status?.conditions) || !server.exists()) return;
  return kube.patch(`${NODES_PATH}/${server.name}/status`, { status: buildNode(server).status });
}

async function renewLease(kube: Kubernetes, server: SimulatedServer): Promise<void> {
  const { name } = server;
  while (server.exists()) {
    const spec = { holderIdentity: name, leaseDurationSeconds: 40, renewTime: getMicroTime() };
    const lease = { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { name }, spec };
    await retryWhileServerExists(server, () => kube.apply(LEASES_PATH, lease));
    await sleep(10_000);
  }
}

async function serveKubeletApi(kube: Kubernetes, server: SimulatedServer): Promise<void> {
  const httpsServer = https.createServer(await requestCertificate(kube, server, "server"), (_, response) =>
    response.end("ok"),
  );
  httpsServer.listen(KUBELET_PORT, server.address);
  while (server.exists()) await sleep(10_000);
  httpsServer.close();
}

/** Returns when the server is deleted. */
export async function runKubelet(server: SimulatedServer): Promise<void> {
  const { name, address } = server;
  // The security groups allow traffic from the server's own address.
  const access = { server: server.api, ca: server.ca, localAddress: address };
  server.logConsole("start join");
  const client = await requestCertificate(new Kubernetes(access, () => server.token), server, "client");
  const kube = new Kubernetes({ ...access, ...client });
  await retryWhileServerExists(server, () => kube.call("POST", NODES_PATH, buildNode(server)));
  server.logConsole("end join");
  server.logConsole("done");
  watchObjects<Pod>(kube, "/api/v1/pods", `spec.nodeName=${name}`, (pod) => simulatePod(kube, pod));
  watchObjects<Node>(kube, NODES_PATH, `metadata.name=${name}`, (node) => restoreNodeReadiness(kube, server, node));
  // Lease renewal does not wait for the serving certificate, whose approver may start minutes later.
  await Promise.all([renewLease(kube, server), serveKubeletApi(kube, server)]);
}
