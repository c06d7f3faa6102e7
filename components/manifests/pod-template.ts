/** Settings that are applied to every addon's pod templates. */
import type * as pulumi from "@pulumi/pulumi";
import type { Container, PodTemplateSpec } from "kubernetes-types/core/v1.js";
import { ANNOTATIONS, LABELS } from "../contracts/identifiers.ts";
import { HTTP2_HEALTH_CHECK_ENV } from "../contracts/kubernetes.ts";
import type { Manifest } from "./builders.ts";

export interface PodSettings {
  readonly addonName: string;
  readonly apiHost: pulumi.Output<string>;
  readonly apiPort: number;
  readonly getAccountGeneration: (namespace: string | undefined, name: string) => string | undefined;
}

export function applyPodSettings(manifest: Manifest, settings: PodSettings): Manifest {
  const { addonName, apiHost, apiPort } = settings;
  const spec = manifest.spec as { template?: PodTemplateSpec } | undefined;
  const template = /^(DaemonSet|Deployment)$/.test(manifest.kind) ? spec?.template : undefined;
  if (!Array.isArray(template?.spec?.containers)) return manifest;
  // Host-network pods start before kube-proxy has programmed the `kubernetes` Service.
  const apiServerEnv = template.spec.hostNetwork && {
    KUBERNETES_SERVICE_HOST: apiHost,
    KUBERNETES_SERVICE_PORT: `${apiPort}`,
  };
  const variables = Object.entries({ ...HTTP2_HEALTH_CHECK_ENV, ...apiServerEnv }).map(([name, value]) => ({
    name,
    value,
  }));
  const containers = template.spec.containers.map(({ env = [], ...container }: Container) => ({
    ...container,
    env: [...env, ...variables.filter(({ name }) => !env.some((existing) => existing.name === name))],
  }));
  // The tokens of a deleted service account are invalid, so its pods restart with the restored one.
  const generation = settings.getAccountGeneration(manifest.metadata.namespace, template.spec.serviceAccountName ?? "");
  const metadata = {
    ...template.metadata,
    labels: { [LABELS.addon]: addonName, ...template.metadata?.labels },
    ...(generation && { annotations: { ...template.metadata?.annotations, [ANNOTATIONS.generation]: generation } }),
  };
  return { ...manifest, spec: { ...spec, template: { metadata, spec: { ...template.spec, containers } } } };
}
