/** Rejects the flags of the API server, the scheduler and etcd that would break what the stack relies on. */
import { HOST_PKI_DIRECTORY } from "../contracts/host-paths.ts";
import { API_SERVER_FILES_DIRECTORY } from "./control-plane.ts";
import type { ValidationError } from "./errors.ts";
import type { Spec } from "./schema.ts";

type Component = "apiServer" | "scheduler" | "etcd";

const buildNamePattern = (names: string): RegExp => new RegExp(`^(help|version|${names.replace(/\s+/g, "|")})$`);

const RESERVED_FLAGS: Readonly<Record<Component, RegExp>> = {
  apiServer: buildNamePattern(`advertise-address allow-privileged anonymous-auth bind-address client-ca-file
    enable-bootstrap-token-auth encryption-provider-config endpoint-reconciler-type
    etcd-(cafile|certfile|keyfile|prefix|servers) kubelet-(certificate-authority|client-.*|port|preferred-address-types)
    proxy-client-.* requestheader-(allowed-names|client-ca-file) secure-port service-account-signing-.*
    service-account-key-file service-cluster-ip-range storage-backend tls-cert-file tls-private-key-file`),
  scheduler: buildNamePattern("(authentication-|authorization-)?kubeconfig config master secure-port write-config-to"),
  etcd: buildNamePattern(`advertise-client-urls (peer-)?(auto-tls|cert-file|client-cert-auth|key-file|trusted-ca-file)
    config-file data-dir discovery.* enable-grpc-gateway force-new-cluster initial-(advertise-peer-urls|cluster.*)
    listen-.* name unsafe-no-fsync wal-dir`),
};

const REQUIRED_ADMISSION_PLUGINS = [
  ...["NamespaceLifecycle", "NodeRestriction", "Priority", "RuntimeClass", "ServiceAccount"],
  "ValidatingAdmissionPolicy",
];
/** What the API server's pod mounts of the node, besides its `files`. */
const MOUNTED_DIRECTORIES = [HOST_PKI_DIRECTORY, "/etc/ssl/certs", "/usr/local/share/ca-certificates"];

function findFileError(path: string, files: Readonly<Record<string, string>>): string | undefined {
  if (path === "" || MOUNTED_DIRECTORIES.some((directory) => path.startsWith(`${directory}/`))) return undefined;
  if (Object.keys(files).some((name) => path === `${API_SERVER_FILES_DIRECTORY}/${name}`)) return undefined;
  return `The API server has no such file. Put it in controlPlane.apiServer.files, and use ${API_SERVER_FILES_DIRECTORY}/NAME.`;
}

function findApiServerError(name: string, value: string, spec: Partial<Spec>): string | undefined {
  const entries = value.split(",");
  if (name === "authorization-mode") {
    const isSafe = entries.includes("Node") && entries.includes("RBAC") && !entries.includes("AlwaysAllow");
    return isSafe ? undefined : "The cluster needs Node and RBAC. List both, and leave out AlwaysAllow.";
  }
  if (name === "disable-admission-plugins") {
    const required = [...REQUIRED_ADMISSION_PLUGINS, ...(spec.podSecurity ? ["PodSecurity"] : [])];
    const disabled = required.filter((plugin) => entries.includes(plugin));
    return disabled.length > 0 ? `The cluster needs ${disabled.join(", ")}. Do not disable that.` : undefined;
  }
  if (name === "runtime-config" && entries.some((entry) => /^(api\/(all|ga)|(.*\/)?v1)=false$/.test(entry)))
    return "The cluster needs the stable APIs. Disable only alpha and beta ones.";
  if (name === "admission-control-config-file" && spec.podSecurity)
    return "podSecurity sets this flag. Configure the PodSecurity plugin in your file instead, or remove this flag.";
  if ((name === "authentication-config" || name.startsWith("oidc-")) && spec.api?.oidc)
    return "api.oidc configures the issuer. Remove one of the two.";
  const isFile = /-file$|^auth(entication|orization)-config$/.test(name);
  return isFile ? findFileError(value, spec.controlPlane?.apiServer.files ?? {}) : undefined;
}

function findSchedulerError(name: string, value: string, { controlPlane }: Partial<Spec>): string | undefined {
  const disablesElection = name === "leader-elect" && value !== "true" && controlPlane?.count !== 1;
  return disablesElection ? "Several schedulers need the value true. Remove this flag." : undefined;
}

export function* validateComponentFlags(spec: Partial<Spec>): Iterable<ValidationError> {
  const checks = { apiServer: findApiServerError, scheduler: findSchedulerError, etcd: undefined };
  for (const component of ["apiServer", "scheduler", "etcd"] as const) {
    for (const [name, value] of Object.entries(spec.controlPlane?.[component].arguments ?? {})) {
      const hint = RESERVED_FLAGS[component].test(name)
        ? "The stack relies on its own value. Remove this flag."
        : checks[component]?.(name, value, spec);
      if (hint) yield { key: `controlPlane.${component}.arguments.${name}`, value, hint };
    }
  }
}
