/** The builder shared by the two Deployments that call the OpenStack API. */
import type { Container } from "kubernetes-types/core/v1.js";
import type { AuthOptions } from "../../clients/openstack/keystone.ts";
import { buildProxyEnv } from "../../cloud-init/proxy.ts";
import { CONTROL_PLANE_TAINT } from "../../contracts/kubernetes.ts";
import * as m from "../../manifests/builders.ts";
import type { Spec } from "../../spec/schema.ts";
import { attachSecret, type SecretFiles } from "../gateway/workloads.ts";
import { CLOUD_CONFIG_DIRECTORY } from "./config.ts";

const CA_BUNDLE_PATH = "/etc/ssl/certs/ca-certificates.crt";

export interface CloudConnection {
  readonly credentials: AuthOptions;
  readonly subnetId: string;
  readonly externalNetworkId: string | undefined;
}

export interface CloudDeploymentArgs extends Omit<m.Workload, "pod"> {
  /** The only container that gets the credential. */
  readonly main: Container;
  readonly sidecars?: readonly Container[];
  readonly volumes?: m.Workload["pod"]["volumes"];
  readonly files: SecretFiles;
}

/** A Deployment and its Secret. It runs on control planes, so that no minion ever holds the credential. */
export function buildCloudDeployment(
  spec: Spec,
  { main, sidecars = [], volumes = [], files, ...workload }: CloudDeploymentArgs,
): m.Manifest[] {
  const { name, namespace } = workload;
  const replicas = Math.min(2, spec.controlPlane.count);
  // A proxy's URL may hold a password.
  const proxies = buildProxyEnv(spec);
  const usesNodeCaBundle = spec.trustedCas.length > 0;
  const container: Container = {
    ...main,
    env: Object.keys(proxies).map((key) => ({ name: key, valueFrom: { secretKeyRef: { name, key } } })),
    volumeMounts: [
      ...(main.volumeMounts ?? []),
      { name: "cloud", mountPath: CLOUD_CONFIG_DIRECTORY, readOnly: true },
      ...(usesNodeCaBundle ? [{ name: "trust", mountPath: CA_BUNDLE_PATH, readOnly: true }] : []),
    ],
  };
  const pod = {
    priorityClassName: "system-cluster-critical",
    // The node's resolvers: the cloud's hostnames are not in cluster DNS, which may also be down.
    dnsPolicy: "Default",
    nodeSelector: { [CONTROL_PLANE_TAINT.key]: "" },
    tolerations: [m.CONTROL_PLANE_TOLERATION],
    topologySpreadConstraints: m.buildTopologySpread(name, replicas, spec.controlPlane.count),
    containers: [container, ...sidecars].map((podContainer) => ({
      ...podContainer,
      securityContext: m.UNPRIVILEGED_CONTEXT,
    })),
    volumes: [
      ...volumes,
      { name: "cloud", secret: { secretName: name } },
      ...(usesNodeCaBundle ? [{ name: "trust", hostPath: { path: CA_BUNDLE_PATH, type: "File" } }] : []),
    ],
  };
  return [
    m.buildPodDisruptionBudget(name, namespace),
    ...attachSecret(
      m.buildDeployment({ ...workload, pod }, replicas),
      files.apply((all) => ({ ...all, ...proxies })),
    ),
  ];
}
