/** Builders shared by the gateway and the addons behind it. */
import { hash } from "node:crypto";
import type * as pulumi from "@pulumi/pulumi";
import type { Deployment } from "kubernetes-types/apps/v1.js";
import type { PodSpec } from "kubernetes-types/core/v1.js";
import { SYSTEM_NAMESPACE } from "../../contracts/kubernetes.ts";
import * as m from "../../manifests/builders.ts";
import { getIngressNodes } from "../../spec/addons/traffic.ts";
import type { Spec } from "../../spec/schema.ts";

export type SecretFiles = pulumi.Output<Record<string, string>>;

/** On minions, or on control planes if no minion accepts ordinary pods. */
export function buildPodPlacement(spec: Spec, name: string, replicas = 1): Partial<PodSpec> {
  const { role, count } = getIngressNodes(spec);
  return {
    ...(role === "control-plane" && { tolerations: [m.CONTROL_PLANE_TOLERATION] }),
    ...(replicas > 1 && { topologySpreadConstraints: m.buildTopologySpread(name, replicas, count) }),
  };
}

export const buildClusterIpService = (name: string, port: number, targetPort: number): m.Manifest => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name, namespace: SYSTEM_NAMESPACE },
  spec: { selector: m.buildSelector(name), ports: [{ port, targetPort }] },
});

/**
 * A Deployment, and a Secret of the same name whose changes restart its pods. The files must include a private key,
 * so that their checksum leaks nothing.
 */
export function attachSecret(deployment: m.Manifest, files: SecretFiles): m.Manifest[] {
  const data = files.apply((all) =>
    Object.fromEntries(Object.entries(all).map(([name, text]) => [name, Buffer.from(text).toString("base64")])),
  );
  const checksum = files.apply((all) => hash("sha256", JSON.stringify(all)));
  const spec = deployment.spec as NonNullable<Deployment["spec"]>;
  const { metadata } = spec.template;
  const annotations = { ...metadata?.annotations, "openstack-k8s.io/secret-checksum": checksum };
  return [
    { apiVersion: "v1", kind: "Secret", metadata: deployment.metadata, data },
    { ...deployment, spec: { ...spec, template: { ...spec.template, metadata: { ...metadata, annotations } } } },
  ];
}
