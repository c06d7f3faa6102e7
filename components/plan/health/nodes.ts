import { findNode, isNodeUp, isServerDown, isStopped } from "../../model/node-state.ts";
import type { ReachableCluster } from "../../model/observed-cluster.ts";
import type { ExpectedServer, Finding, HealthInput } from "./types.ts";

const REPLACE_HINT = "add it to replaceNodes";

/** At most one for each server: the root cause, and not its symptoms. */
export function checkServer(server: ExpectedServer, { cluster, hasPodNetwork }: HealthInput): Finding | undefined {
  const { name, status, isReplaced } = server;
  const node = findNode(cluster, name);
  const buildWarning = (kind: Finding["kind"], cause: string, remedy: string): Finding => ({
    kind,
    severity: "warning",
    subject: `Node ${name}`,
    cause,
    remedy: isReplaced ? "`pulumi up` replaces or removes it." : remedy,
  });
  const reboot = `\`openstack server reboot --hard ${name}\``;
  if (status === "DELETED") return buildWarning("server-missing", "its server does not exist", "Run `pulumi up`.");
  if (isStopped(status)) {
    const verb = { PAUSED: "unpause", SUSPENDED: "resume", RESCUE: "unrescue", SHUTOFF: "start" }[status] ?? "unshelve";
    return buildWarning(
      "server-stopped",
      `its server is ${status}`,
      `Run \`openstack server ${verb} ${name}\`, or ${REPLACE_HINT}.`,
    );
  }
  if (status === "ERROR")
    return buildWarning("server-errored", "its server is in ERROR", `Run ${reboot}, or ${REPLACE_HINT}.`);
  if (!cluster.reachable) return undefined;
  if (!node) {
    const remedy = `Run ${reboot} and then \`pulumi up\`, or ${REPLACE_HINT}.`;
    return buildWarning("node-missing", "the cluster has no Node for its server", remedy);
  }
  if (!isNodeUp(node, hasPodNetwork)) {
    return buildWarning("node-not-ready", `it is not Ready (${node.message})`, `Run ${reboot}, or ${REPLACE_HINT}.`);
  }
  if (node.isDraining)
    return buildWarning("node-cordoned", "an interrupted drain left it cordoned", "`pulumi up` uncordons it.");
  return node.isCordoned
    ? buildWarning("node-cordoned", "it is cordoned", `Run \`kubectl uncordon ${name}\`.`)
    : undefined;
}

const listRunningControlPlanes = ({ servers, cluster, hasPodNetwork }: HealthInput): ExpectedServer[] =>
  servers.filter(
    (server) => server.isControlPlane && !server.isReplaced && !isServerDown(server, cluster, hasPodNetwork),
  );

export function* checkStaticPods(input: HealthInput, { staticPods }: ReachableCluster): Iterable<Finding> {
  for (const { name } of listRunningControlPlanes(input)) {
    for (const component of input.components) {
      const pod = staticPods.get(`${component}-${name}`);
      if (pod && !pod.notReadyReason) continue;
      yield {
        kind: "static-pod",
        severity: "error",
        subject: `${component} on ${name}`,
        cause: pod?.notReadyReason ?? "its pod does not exist",
        remedy: `If it does not recover, add ${name} to replaceNodes.`,
        isStuck: pod?.isStuck ?? false,
      };
    }
  }
}

export function* checkEtcd(input: HealthInput, { etcd }: ReachableCluster): Iterable<Finding> {
  const kind = "etcd";
  if ("error" in etcd) {
    const remedy = "Control planes cannot be replaced until `kubectl exec` works in an etcd pod.";
    return yield { kind, severity: "warning", subject: "etcd", cause: `members not listed: ${etcd.error}`, remedy };
  }
  for (const { name } of listRunningControlPlanes(input)) {
    if (etcd.members.some((member) => member.name === name && !member.isLearner)) continue;
    const [subject, cause] = [`Node ${name}`, "it is not a voting member of etcd"];
    yield { kind, severity: "error", subject, cause, remedy: `Run \`pulumi up\`, or ${REPLACE_HINT}.` };
  }
  // A member that has yet to start has no name, and a deleted server's is not known.
  if (input.servers.some(({ isControlPlane, status }) => isControlPlane && status === "DELETED")) return;
  for (const { id, name } of etcd.members) {
    if (!name || input.servers.some((server) => server.name === name)) continue;
    const remedy = `If \`pulumi up\` does not remove it, run \`etcdctl member remove ${id}\` in an etcd pod.`;
    yield { kind, severity: "warning", subject: `etcd member ${name}`, cause: "it has no server", remedy };
  }
}
