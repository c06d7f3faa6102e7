import semver from "semver";
import { getBackupPrefix } from "../backup/bucket.ts";
import { RESTORE_NODE_TAG_PREFIX } from "../contracts/identifiers.ts";
import { isControlPlane, isReady } from "../model/node-state.ts";
import type { ObservedBackup, ObservedCloud } from "../model/observed-cloud.ts";
import type { ObservedCluster } from "../model/observed-cluster.ts";
import { listPortTags } from "../model/restore.ts";
import { getImmutableSettings } from "../model/revision.ts";
import type { ValidationError } from "../spec/errors.ts";
import type { Spec } from "../spec/schema.ts";
import type { PlanInput } from "./types.ts";

type Identity = Pick<PlanInput, "clusterId" | "caCertificate">;

function* validateBackup(
  spec: Spec,
  backup: ObservedBackup,
  { clusterId, caCertificate }: Identity,
): Iterable<ValidationError> {
  const [key, value] = ["restore", spec.restore];
  if ("errorMessage" in backup) return yield { key, value, hint: backup.errorMessage };
  // This stack's own backups may be from before a rotation of its CA.
  const isOwnBackup = value?.startsWith(getBackupPrefix(spec.name, clusterId));
  if (caCertificate && !backup.caCertificate.includes(caCertificate) && !isOwnBackup) {
    yield {
      key,
      value,
      hint: "It is of another cluster. Restore it in a new stack, which then takes that cluster's identity.",
    };
  }
  for (const [name, desiredValue] of Object.entries(getImmutableSettings(spec))) {
    const backupValue = backup.fixed[name] ?? desiredValue;
    if (backupValue !== desiredValue)
      yield { key: name, value: desiredValue, hint: `The backup was taken with ${backupValue}. Use that.` };
  }
  const minorSkew = semver.minor(spec.kubernetesVersion) - semver.minor(backup.kubernetesVersion);
  if (minorSkew < 0 || minorSkew > 1) {
    const hint = `The backup is of ${backup.kubernetesVersion}. Use that minor version or the next.`;
    yield { key: "kubernetesVersion", value: spec.kubernetesVersion, hint };
  }
}

/** A restore drops every write since the backup, so the stack never deletes a control plane for it. */
export function* validateRestore(
  spec: Spec,
  cloud: ObservedCloud,
  cluster: ObservedCluster,
  backup: ObservedBackup,
  identity: Identity,
): Iterable<ValidationError> {
  yield* validateBackup(spec, backup, identity);
  const isInProgress = listPortTags(cloud).some((tag) => tag.startsWith(RESTORE_NODE_TAG_PREFIX));
  const existingControlPlanes = cloud.servers.filter(
    (server) => isControlPlane(server) && (isReady(server) || (cluster.reachable && !isInProgress)),
  );
  if (existingControlPlanes.length > 0) {
    const hint =
      "Control planes of the present cluster still exist. To give up all that they hold, run " +
      `\`openstack server delete ${existingControlPlanes.map(({ id }) => id).join(" ")}\` first. If that backup has been restored already, remove restore.`;
    yield { key: "restore", value: spec.restore, hint };
  }
}
