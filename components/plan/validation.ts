/** Rejects changes that would break a live cluster. */

import { X509Certificate } from "node:crypto";
import semver from "semver";
import { METADATA_KEYS } from "../contracts/identifiers.ts";
import { isControlPlane, isReady } from "../model/node-state.ts";
import type { ObservedCloud, Server } from "../model/observed-cloud.ts";
import type { ObservedCluster } from "../model/observed-cluster.ts";
import { getImmutableSettings } from "../model/revision.ts";
import type { Rotation } from "../model/rotation.ts";
import { getAddressLayout } from "../spec/addresses.ts";
import { CIDR_KEYS } from "../spec/cross-checks.ts";
import type { ValidationError } from "../spec/errors.ts";
import { MAX_KUBELET_SKEW } from "../spec/pool-checks.ts";
import type { Spec } from "../spec/schema.ts";
import { ETCD_UPGRADE_MINIMUMS, getKubernetesMinor } from "../spec/upstream.ts";
import { cidrContains } from "../util/ip.ts";
import { countAllowedDisruptions, remainsDown } from "./order.ts";
import { createsServer, isRolled, type Plan } from "./types.ts";

export function* validateImmutableSettings(spec: Spec, cloud: ObservedCloud): Iterable<ValidationError> {
  const recorded: Record<string, unknown> = JSON.parse(
    cloud.servers[0]?.metadata[METADATA_KEYS.immutableSettings] ?? "{}",
  );
  for (const [key, value] of Object.entries(getImmutableSettings(spec))) {
    const revert = key === "name" ? "By default it is the stack's name. Set name to" : "Set it back to";
    const hint = `A cluster with servers cannot change it. ${revert} ${recorded[key]}, or create a new stack.`;
    if (key in recorded && recorded[key] !== value) yield { key, value, hint };
  }
}

export function* validateCloudApiOverlap(spec: Spec, cloud: ObservedCloud): Iterable<ValidationError> {
  if (cloud.servers.length > 0) return;
  for (const name of CIDR_KEYS.filter((cidrKey) => cidrKey !== "nodeCidr" || !spec.network.subnet)) {
    const value = spec.network[name];
    const containedAddress = cloud.apiAddresses.find((address) => cidrContains(value, address));
    if (containedAddress)
      yield {
        key: `network.${name}`,
        value,
        hint: `It contains the OpenStack API address ${containedAddress}. Use another CIDR.`,
      };
  }
}

/** `bundle` has the certificates of the CAs in use. A rotation's first phase takes `certificates.authority` as the new CA. */
export function* validateCustomCa(
  { certificates }: Spec,
  bundle: string | undefined,
  { phase }: Rotation,
): Iterable<ValidationError> {
  if (!certificates.authority || !bundle) return;
  const configured = new X509Certificate(certificates.authority.certificate);
  if (configured.raw.equals(new X509Certificate(bundle).raw) !== (phase === "trust")) return;
  const hint =
    phase === "trust"
      ? "That is the CA which rotation.ca retires. Set the new one, or remove this to have one generated."
      : "The stack has another CA already. Set it back, or raise rotation.ca to rotate to this one.";
  yield { key: "certificates.authority", value: configured.subject, hint };
}

function hasRunKubernetes(server: Server, cluster: ObservedCluster): boolean {
  if (isReady(server)) return true;
  if (server.failedStep || server.metadata[METADATA_KEYS.state] === "failed") return false;
  return cluster.reachable ? cluster.nodes.has(server.name) : server.status === "ACTIVE";
}

/** A server that has not joined never ran its version, so setting the version back is no downgrade. */
export function* validateVersionSkew(
  spec: Spec,
  cloud: ObservedCloud,
  cluster: ObservedCluster,
): Iterable<ValidationError> {
  const running = cloud.servers.filter((server) => hasRunKubernetes(server, cluster));
  const sortVersions = (servers: readonly Server[]): string[] =>
    semver.sort(servers.flatMap((server) => server.metadata[METADATA_KEYS.kubernetes] ?? []));
  const versions = sortVersions(running);
  const [oldest, newest, [oldestControlPlane]] = [
    versions[0],
    versions.at(-1),
    sortVersions(running.filter(isControlPlane)),
  ];
  const [key, value] = ["kubernetesVersion", spec.kubernetesVersion];
  if (newest && semver.lt(value, newest)) {
    yield { key, value, hint: `Nodes already run ${newest}, and Kubernetes has no downgrade. Use ${newest} or later.` };
  } else if (oldestControlPlane && semver.minor(value) > semver.minor(oldestControlPlane) + 1) {
    const hint = `Nodes still run ${oldestControlPlane}. Upgrade to 1.${semver.minor(oldestControlPlane) + 1} first.`;
    yield { key, value, hint };
  } else if (oldest && semver.minor(value) > semver.minor(oldest) + MAX_KUBELET_SKEW) {
    yield { key, value, hint: `Minions still run ${oldest}, which is too old for it. Upgrade their pool first.` };
  }
}

/** Once a member runs the new etcd minor, the upgrade can only be finished. */
export function* checkEtcdUpgrade(
  spec: Spec,
  cloud: ObservedCloud,
  cluster: ObservedCluster,
): Iterable<ValidationError> {
  const { etcd } = getKubernetesMinor(spec.kubernetesVersion);
  const minimum = ETCD_UPGRADE_MINIMUMS[semver.minor(etcd)];
  if (!minimum || !cluster.reachable) return;
  const members = cloud.servers.flatMap(({ name, metadata }) => {
    const version = cluster.etcdVersions.get(name);
    return version ? { name, version, kubernetesVersion: metadata[METADATA_KEYS.kubernetes] } : [];
  });
  const outdated = members.filter(({ version }) => semver.lt(version, minimum));
  const [first] = outdated;
  if (!first || members.some(({ version }) => semver.minor(version) >= semver.minor(etcd))) return;
  const hint =
    `That upgrades etcd to ${etcd}, which requires ${minimum} or later on every member, and ${first.name} runs ` +
    `${first.version}. First run \`up\` with kubernetesVersion ${first.kubernetesVersion} and ` +
    `replaceNodes: [${outdated.map(({ name }) => name).join(", ")}].`;
  yield { key: "kubernetesVersion", value: spec.kubernetesVersion, hint };
}

export const listServersToDelete = (plan: Plan): Server[] => [
  ...plan.removed,
  ...[...plan.nodes.values()].flatMap((node) => (createsServer(node) && node.current) || []),
];

/** Nodes join and are decommissioned through the API, so no node may change while it is unreachable. */
export function* reportUnreachableApi(plan: Plan, cloud: ObservedCloud, reason: string): Iterable<ValidationError> {
  const lostCount = [...plan.nodes.values()].filter(
    ({ nodeSpec, action }) => nodeSpec.isControlPlane && action === "repair",
  ).length;
  const survivingControlPlanes = cloud.servers.filter(
    (server) => isControlPlane(server) && isReady(server) && server.status !== "ERROR",
  );
  const hint =
    lostCount > 0 && lostCount >= survivingControlPlanes.length
      ? `${lostCount} of the control planes are lost, and with them etcd's quorum. New servers cannot bring it back: ` +
        "restore a backup by setting `restore` (docs/operations.md), or destroy the stack."
      : "Nodes cannot join or leave without it. Check that api.allowedCidrs has this machine's address, and that " +
        "most control planes are powered on.";
  yield { key: "The cluster's API", value: "unreachable", hint: `${hint} The error was: ${reason}` };
}

/** A rolling update of available nodes must not exceed `maxUnavailable`, counting the nodes that remain down. */
export function* checkAvailability(spec: Spec, { nodes }: Plan): Iterable<ValidationError> {
  for (const [pool, members] of Map.groupBy(nodes.values(), ({ nodeSpec }) => nodeSpec.pool)) {
    const minions = spec.minionPools[pool];
    if (countAllowedDisruptions(spec, members) > 0 || !members.some((node) => isRolled(node) && !node.isDown)) continue;
    const down = members.filter(remainsDown).map(({ name }) => name);
    const limit = minions
      ? `minionPools.${pool}.maxUnavailable is ${minions.maxUnavailable}`
      : "etcd tolerates one unavailable member";
    const hint =
      `This change rolls working nodes of ${pool} while ${down.join(", ")} is down, and ${limit}. ` +
      "Start what is down, or add it to replaceNodes.";
    yield { key: "replaceNodes", value: spec.replaceNodes, hint };
  }
}

/** Only on a subnet of its own does the stack know the address that every node connects to. */
export function* checkApiPort(spec: Spec, { network }: Plan): Iterable<ValidationError> {
  if (network.apiPortId || getAddressLayout(spec)) return;
  const hint =
    "A new port on an existing subnet would get another address than the one that the nodes use. " +
    "Restore a backup in a new stack (docs/operations.md).";
  yield { key: "The API's port", value: "deleted", hint };
}
