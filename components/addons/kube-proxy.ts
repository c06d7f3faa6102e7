import { HOST_PORTS } from "../contracts/host-ports.ts";
import {
  buildClusterRoleBinding,
  buildConfigMap,
  buildDaemonSet,
  buildProbes,
  buildServiceAccount,
  type Manifest,
  NODE_NAME_ENV,
} from "../manifests/builders.ts";
import type { Spec } from "../spec/schema.ts";
import { getKubeProxyImage } from "../spec/upstream.ts";
import { renderYaml } from "../util/yaml.ts";

const CONFIG_DIRECTORY = "/var/lib/kube-proxy";

function renderConfigFiles(spec: Spec): Record<string, string> {
  return {
    "config.conf": renderYaml({
      apiVersion: "kubeproxy.config.k8s.io/v1alpha1",
      kind: "KubeProxyConfiguration",
      mode: spec.addons.kubeProxy.mode,
      ...(Object.keys(spec.featureGates).length > 0 && { featureGates: spec.featureGates }),
      clusterCIDR: spec.network.podCidr,
    }),
  };
}

export function buildKubeProxyManifests(spec: Spec): Manifest[] {
  const name = "kube-proxy";
  const { image = getKubeProxyImage(spec.kubernetesVersion), requests } = spec.addons.kubeProxy;
  const config = renderConfigFiles(spec);
  const container = {
    name,
    image,
    command: [
      "/usr/local/bin/kube-proxy",
      `--config=${CONFIG_DIRECTORY}/config.conf`,
      "--hostname-override=$(NODE_NAME)",
    ],
    env: [NODE_NAME_ENV],
    resources: { requests },
    securityContext: { privileged: true },
    ...buildProbes({ port: HOST_PORTS.kubeProxyHealth, path: "/livez" }),
    volumeMounts: [
      { name: "config", mountPath: CONFIG_DIRECTORY },
      { name: "xtables-lock", mountPath: "/run/xtables.lock" },
      { name: "modules", mountPath: "/lib/modules", readOnly: true },
    ],
  };
  const volumes = [
    { name: "config", configMap: { name } },
    { name: "xtables-lock", hostPath: { path: "/run/xtables.lock", type: "FileOrCreate" } },
    { name: "modules", hostPath: { path: "/lib/modules" } },
  ];
  return [
    buildServiceAccount(name),
    buildClusterRoleBinding(name, "system:node-proxier"),
    buildConfigMap(name, config),
    buildDaemonSet({
      name,
      addon: name,
      restartOn: JSON.stringify(config),
      pod: { hostNetwork: true, containers: [container], volumes },
    }),
  ];
}
