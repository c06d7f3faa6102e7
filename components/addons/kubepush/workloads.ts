import { readFileSync } from "node:fs";
import type { Container, EnvVar, SecurityContext, Volume, VolumeMount } from "kubernetes-types/core/v1.js";
import { PROXY_FILE } from "../../cloud-init/proxy.ts";
import { AUTHOR_POLICY, PUSH_API_GROUP } from "../../contracts/kubepush.ts";
import { AGENT_PATHS } from "../../contracts/kubepush-paths.ts";
import { CONTROL_PLANE_TAINT } from "../../contracts/kubernetes.ts";
import * as m from "../../manifests/builders.ts";
import type { Spec } from "../../spec/schema.ts";
import { buildController } from "../controller.ts";

export const KUBEPUSH_NAME = "kubepush";
export const AGENT_NAME = "kubepush-agent";

const COMMON_ARGS = { name: KUBEPUSH_NAME, addon: KUBEPUSH_NAME, healthPort: 8080 };
const PATCH_STATUS_RULE = m.buildPolicyRule(PUSH_API_GROUP, ["pushes/status"], "patch");

const getImage = ({ addons }: Spec): string => addons.kubepush.image ?? addons.controllerImage;
const buildEnvVars = (values: Record<string, string | number>): EnvVar[] =>
  Object.entries(values).map(([name, value]) => ({ name, value: String(value) }));

/** It may read any Secret, so it runs on the control planes, which store them anyway. */
export function buildDispatcherManifests(spec: Spec): m.Manifest[] {
  const { timeoutSeconds, requests } = spec.addons.kubepush;
  const { code, workload } = buildController(spec, {
    ...COMMON_ARGS,
    pod: { nodeSelector: { [CONTROL_PLANE_TAINT.key]: "" }, tolerations: [m.CONTROL_PLANE_TOLERATION] },
    container: {
      image: getImage(spec),
      resources: { requests },
      env: buildEnvVars({ ROLE: "dispatcher", TIMEOUT_SECONDS: timeoutSeconds }),
    },
  });
  const policies = ["validatingadmissionpolicies", "validatingadmissionpolicybindings"];
  const rules = [
    m.buildPolicyRule(PUSH_API_GROUP, ["pushes"], "list", "watch"),
    PATCH_STATUS_RULE,
    m.buildPolicyRule("", ["pods", "secrets"], "get"),
    { ...m.buildPolicyRule("admissionregistration.k8s.io", policies, "list", "watch"), resourceNames: [AUTHOR_POLICY] },
  ];
  return [...m.buildClusterRbac(KUBEPUSH_NAME, rules), code, m.buildDeployment(workload, 1)];
}

/** containerd's socket belongs to root. containerd does the mounting, so no capability is needed. */
const ROOT_CONTEXT: SecurityContext = { ...m.UNPRIVILEGED_CONTEXT, runAsNonRoot: false, runAsUser: 0, runAsGroup: 0 };

const VOLUME_SOURCES: Record<keyof typeof AGENT_PATHS, Omit<Volume, "name">> = {
  ctr: { hostPath: { path: "/usr/local/bin/ctr", type: "File" } },
  // The directory, because a restart of containerd creates a new socket.
  sockets: { hostPath: { path: "/run/containerd", type: "Directory" } },
  processes: { hostPath: { path: "/proc", type: "Directory" } },
  certificates: { hostPath: { path: "/etc/ssl/certs", type: "Directory" } },
  proxy: { hostPath: { path: PROXY_FILE, type: "File" } },
  paused: { emptyDir: { medium: "Memory", sizeLimit: "1Mi" } },
  scratch: { emptyDir: {} },
};

const buildVolumeMounts = (...names: (keyof typeof AGENT_PATHS)[]): VolumeMount[] =>
  names.map((name) => ({
    name,
    mountPath: AGENT_PATHS[name],
    ...(VOLUME_SOURCES[name].hostPath && { readOnly: true }),
    // Other containers' file systems are mounted under it, and must be released when those containers exit.
    ...(name === "sockets" && { mountPropagation: "HostToContainer" }),
  }));

function buildGuardContainer(spec: Spec): Container {
  const script = readFileSync(new URL("../../../controllers/kubepush/guard.sh", import.meta.url), "utf8");
  return {
    name: "guard",
    image: getImage(spec),
    // A sidecar: it starts before the agent, and is stopped after it.
    restartPolicy: "Always",
    // Kubernetes expands `$(NAME)` in a command, unless the dollar is doubled.
    command: ["sh", "-c", script.replaceAll("\r\n", "\n").split("$").join("$$")],
    resources: { requests: { cpu: "1m", memory: "8Mi" } },
    securityContext: ROOT_CONTEXT,
    volumeMounts: buildVolumeMounts("ctr", "sockets", "paused"),
  };
}

/** On the pod network, so that a Push reaches nothing that is closed to pods, and can name a Service. */
export function buildAgentManifests(spec: Spec): m.Manifest[] {
  const { maxPauseSeconds, requests } = spec.addons.kubepush;
  const { workload } = buildController(spec, {
    ...COMMON_ARGS,
    pod: {
      initContainers: [buildGuardContainer(spec)],
      volumes: Object.entries(VOLUME_SOURCES).map(([name, source]) => ({ name, ...source })),
    },
    container: {
      name: "agent",
      image: getImage(spec),
      resources: { requests },
      securityContext: ROOT_CONTEXT,
      env: buildEnvVars({ ROLE: "agent", MAX_PAUSE_SECONDS: maxPauseSeconds }),
      volumeMounts: buildVolumeMounts("ctr", "sockets", "processes", "certificates", "proxy", "paused", "scratch"),
    },
  });
  const rules = [m.buildPolicyRule(PUSH_API_GROUP, ["pushes"], "get", "list", "watch"), PATCH_STATUS_RULE];
  return [...m.buildClusterRbac(AGENT_NAME, rules), m.buildDaemonSet({ ...workload, name: AGENT_NAME })];
}
