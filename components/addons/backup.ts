import { getBackupPrefix } from "../backup/bucket.ts";
import { BACKUP_NAME } from "../backup/jobs.ts";
import { buildProxyEnv } from "../cloud-init/proxy.ts";
import { HOST_PKI_DIRECTORY } from "../contracts/host-paths.ts";
import { LABELS } from "../contracts/identifiers.ts";
import { CONTROL_PLANE_TAINT, SYSTEM_NAMESPACE } from "../contracts/kubernetes.ts";
import { CONTROL_PLANE_TOLERATION, type Manifest, UNPRIVILEGED_CONTEXT } from "../manifests/builders.ts";
import { getImmutableSettings } from "../model/revision.ts";
import type { AddonContext } from "../resources/addons/addon.ts";
import type { Spec } from "../spec/schema.ts";
import { buildController } from "./controller.ts";

const CA_BUNDLE_PATH = "/etc/ssl/certs/ca-certificates.crt";

/** A CronJob that snapshots etcd on a control plane. It has no RBAC permissions. */
export function buildBackupManifests(
  { spec, pki }: AddonContext,
  { schedule, ...settings }: NonNullable<Spec["backup"]>,
): Manifest[] {
  const { code, workload } = buildController(spec, {
    name: BACKUP_NAME,
    addon: BACKUP_NAME,
    container: {
      envFrom: [{ secretRef: { name: BACKUP_NAME } }],
      env: [{ name: "NODE_EXTRA_CA_CERTS", value: "/trust.crt" }],
      resources: { requests: { cpu: "50m", memory: "128Mi" } },
      // Only root can read the node's keys.
      securityContext: { ...UNPRIVILEGED_CONTEXT, runAsNonRoot: false, runAsUser: 0 },
      terminationMessagePolicy: "FallbackToLogsOnError",
      volumeMounts: [
        { name: "pki", mountPath: "/pki", readOnly: true },
        { name: "trust", mountPath: "/trust.crt", readOnly: true },
        { name: "spool", mountPath: "/spool" },
      ],
    },
    pod: {
      hostNetwork: true,
      restartPolicy: "Never",
      automountServiceAccountToken: false,
      nodeSelector: { [CONTROL_PLANE_TAINT.key]: "" },
      tolerations: [CONTROL_PLANE_TOLERATION],
      volumes: [
        { name: "pki", hostPath: { path: HOST_PKI_DIRECTORY, type: "Directory" } },
        { name: "trust", hostPath: { path: CA_BUNDLE_PATH, type: "File" } },
        { name: "spool", emptyDir: {} },
      ],
    },
  });
  const job = pki.id.apply((id) =>
    JSON.stringify({ ...settings, prefix: getBackupPrefix(spec.name, id), fixed: getImmutableSettings(spec) }),
  );
  const metadata = { name: BACKUP_NAME, namespace: SYSTEM_NAMESPACE };
  const jobMetadata = { labels: { [LABELS.addon]: BACKUP_NAME } };
  return [
    code,
    { apiVersion: "v1", kind: "Secret", metadata, stringData: { BACKUP: job, ...buildProxyEnv(spec) } },
    {
      apiVersion: "batch/v1",
      kind: "CronJob",
      metadata,
      spec: {
        schedule,
        timeZone: "Etc/UTC",
        concurrencyPolicy: "Forbid",
        successfulJobsHistoryLimit: 1,
        failedJobsHistoryLimit: 1,
        jobTemplate: {
          metadata: jobMetadata,
          spec: {
            backoffLimit: 1,
            activeDeadlineSeconds: 1800,
            template: { metadata: jobMetadata, spec: workload.pod },
          },
        },
      },
    },
  ];
}
