/** The API server's flags, volume mounts and mounted files that are derived from the settings. */
import { SYSTEM_NAMESPACE } from "../contracts/kubernetes.ts";
import { hasApiLoadBalancer } from "../spec/api.ts";
import { API_SERVER_FILES_DIRECTORY } from "../spec/control-plane.ts";
import type { Spec } from "../spec/schema.ts";
import { renderYaml } from "../util/yaml.ts";
import { buildFile, type NodeFile } from "./files.ts";

const AUDIT_POLICY_PATH = "/etc/kubernetes/audit/policy.yaml";
const ADMISSION_CONFIG_PATH = "/etc/kubernetes/admission/pod-security.yaml";
const AUDIT_LOG_DIRECTORY = "/var/log/kubernetes";
const AUDIT_FILE_COUNT = 10;

/** No bodies, so no Secret gets into the log. */
const DEFAULT_AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [
    { level: "Metadata", resources: [{ group: "", resources: ["secrets"] }] },
    { level: "None", nonResourceURLs: ["/healthz*", "/livez*", "/readyz*", "/version"] },
    { level: "None", resources: [{ group: "coordination.k8s.io", resources: ["leases"] }] },
    {
      level: "None",
      verbs: ["get", "list", "watch"],
      userGroups: ["system:nodes", "system:serviceaccounts:kube-system"],
    },
    { level: "Metadata" },
  ],
};

export function buildApiServerFlags(spec: Spec): Record<string, string> {
  const { oidc, audit } = spec.api;
  return {
    ...(spec.podSecurity && { "admission-control-config-file": ADMISSION_CONFIG_PATH }),
    // Otherwise a terminating server keeps its watches open but sends no events, so clients miss every change.
    "shutdown-watch-termination-grace-period": "2s",
    "shutdown-send-retry-after": "true",
    // It fails /readyz and still serves, until the load balancer's health monitor marks it down.
    ...(hasApiLoadBalancer(spec) && { "shutdown-delay-duration": "8s" }),
    ...(oidc && {
      "oidc-issuer-url": oidc.issuerUrl,
      "oidc-client-id": oidc.clientId,
      "oidc-username-claim": oidc.usernameClaim,
      "oidc-username-prefix": oidc.usernamePrefix,
      "oidc-groups-claim": oidc.groupsClaim,
      "oidc-groups-prefix": oidc.groupsPrefix,
      "oidc-signing-algs": "RS256,ES256",
    }),
    ...(audit.enabled && {
      "audit-policy-file": AUDIT_POLICY_PATH,
      "audit-log-path": `${AUDIT_LOG_DIRECTORY}/audit.log`,
      "audit-log-maxsize": String(Math.floor(audit.sizeMiB / AUDIT_FILE_COUNT)),
      "audit-log-maxbackup": String(AUDIT_FILE_COUNT - 1),
    }),
  };
}

function buildVolume(name: string, path: string, pathType: string): object {
  return { name, hostPath: path, mountPath: path, readOnly: pathType !== "DirectoryOrCreate", pathType };
}

export const buildApiServerVolumes = ({ api, podSecurity, controlPlane }: Spec): object[] => [
  ...(api.audit.enabled
    ? [
        buildVolume("audit-policy", AUDIT_POLICY_PATH, "File"),
        buildVolume("audit-logs", AUDIT_LOG_DIRECTORY, "DirectoryOrCreate"),
      ]
    : []),
  ...(podSecurity ? [buildVolume("pod-security", ADMISSION_CONFIG_PATH, "File")] : []),
  ...(Object.keys(controlPlane.apiServer.files).length > 0
    ? [buildVolume("files", API_SERVER_FILES_DIRECTORY, "Directory")]
    : []),
];

/** The addons outside `kube-system` label their own namespaces. */
function buildAdmissionConfig({ exemptNamespaces, ...defaults }: NonNullable<Spec["podSecurity"]>): object {
  const configuration = {
    apiVersion: "pod-security.admission.config.k8s.io/v1",
    kind: "PodSecurityConfiguration",
    defaults,
    exemptions: { namespaces: [...new Set([SYSTEM_NAMESPACE, ...exemptNamespaces])] },
  };
  const plugins = [{ name: "PodSecurity", configuration }];
  return { apiVersion: "apiserver.config.k8s.io/v1", kind: "AdmissionConfiguration", plugins };
}

export const buildApiServerFiles = ({ api: { audit }, podSecurity }: Spec): NodeFile[] => [
  ...(audit.enabled ? [buildFile(AUDIT_POLICY_PATH, audit.policy ?? renderYaml(DEFAULT_AUDIT_POLICY))] : []),
  ...(podSecurity ? [buildFile(ADMISSION_CONFIG_PATH, renderYaml(buildAdmissionConfig(podSecurity)))] : []),
];
