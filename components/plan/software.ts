/** Finds the nodes that run older software than a new server would get. A new pin replaces no server. */
import semver from "semver";
import { METADATA_KEYS } from "../contracts/identifiers.ts";
import type { Server } from "../model/observed-cloud.ts";
import type { ObservedCluster } from "../model/observed-cluster.ts";
import type { Spec } from "../spec/schema.ts";
import { getSoftwareVersions, type SoftwareVersions } from "../spec/software.ts";
import { getKubernetesMinor } from "../spec/upstream.ts";
import { formatNames } from "./describe.ts";
import { createsServer, type NodePlan } from "./types.ts";

/** The pins of the releases that wrote no `METADATA_KEYS.software`. */
const UNRECORDED_DEFAULTS: Partial<SoftwareVersions> = { containerd: "2.3.4", runc: "1.4.3", cniPlugins: "1.9.1" };

/** A server that is kept was created with the current `software` setting, which is part of its revision. */
function getInstalledVersions(
  spec: Spec,
  server: Server,
  cluster: ObservedCluster,
): Record<string, string | undefined> {
  const recorded = server.metadata[METADATA_KEYS.software];
  return {
    ...(recorded ? JSON.parse(recorded) : getSoftwareVersions(spec, UNRECORDED_DEFAULTS)),
    etcd: cluster.reachable ? cluster.etcdVersions.get(server.name) : undefined,
  };
}

export function listOutdatedSoftwareNotes(spec: Spec, nodes: readonly NodePlan[], cluster: ObservedCluster): string[] {
  const desired = Object.entries({
    ...getSoftwareVersions(spec),
    etcd: getKubernetesMinor(spec.kubernetesVersion).etcd,
  });
  const outdated = nodes.flatMap((node) => {
    if (createsServer(node) || !node.current) return [];
    const installed = getInstalledVersions(spec, node.current, cluster);
    return desired
      .filter(([name, version]) => semver.lt(installed[name] ?? version, version))
      .map(([name, version]) => ({ nodeName: node.name, release: `${name} ${version}` }));
  });
  if (outdated.length === 0) return [];
  const nodeNames = [...new Set(outdated.map(({ nodeName }) => nodeName))];
  const releases = [...new Set(outdated.map(({ release }) => release))];
  const subject = nodeNames.length === 1 ? "1 node runs" : `${nodeNames.length} nodes run`;
  return [
    `${subject} older software than the defaults (${releases.join(", ")}): ${formatNames(nodeNames)}. ` +
      "To roll a node, add its name to replaceNodes.",
  ];
}
