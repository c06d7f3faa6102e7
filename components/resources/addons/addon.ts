import { hash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import type { KubeAccess } from "../../clients/kubernetes/client.ts";
import { ANNOTATIONS, LABELS } from "../../contracts/identifiers.ts";
import type { Manifest } from "../../manifests/builders.ts";
import { applyPodSettings } from "../../manifests/pod-template.ts";
import { getObjectId, type ObservedObject } from "../../model/observed-cluster.ts";
import { API_VIP_NAME } from "../../model/vips.ts";
import type { DeclaredObject } from "../../operations/inventory.ts";
import type { Spec } from "../../spec/schema.ts";
import type { CurrentKeys } from "../dynamic/keys.ts";
import type { Pki } from "../dynamic/pki.ts";
import type { Network } from "../network/network.ts";

/** What a cluster shares with its addons. */
export interface AddonContext {
  readonly spec: Spec;
  readonly pki: Pki;
  readonly keys: CurrentKeys;
  readonly network: Network;
  readonly provider: pulumi.ProviderResource;
  /** For an addon's own dynamic resources: the API endpoint and credentials, and their dependencies. */
  readonly access: pulumi.Output<KubeAccess>;
  readonly startDependencies: Promise<pulumi.Resource[]>;
  /** The control planes that this run rolls. kube-proxy may not be newer than any API server. */
  readonly rolled: Promise<pulumi.Resource[]>;
  /** The observed state of the objects that the last `up` declared, by id. */
  readonly observed: ReadonlyMap<string, ObservedObject>;
  /** For the objects that this run restores. */
  readonly generation: string;
}

/** Namespaces and CRDs first, then the dependencies of pods, then workloads and custom resources. */
function getApplyStage({ apiVersion, kind }: Manifest): number {
  if (kind === "Namespace" || kind === "CustomResourceDefinition") return 0;
  return /^(v1|policy\/.*|[\w.]+\.k8s\.io\/.*)$/.test(apiVersion) && !apiVersion.startsWith("gateway.") ? 1 : 2;
}

const findObject = ({ observed }: AddonContext, { kind, metadata }: Pick<Manifest, "kind" | "metadata">) =>
  observed.get(getObjectId(kind, metadata.namespace, metadata.name));

/** A new value makes the provider write the object again. It is then kept, so that the next run has no diff. */
function getGeneration(context: AddonContext, manifest: Pick<Manifest, "kind" | "metadata">): string | undefined {
  const object = findObject(context, manifest);
  return object && object.state !== "present" ? context.generation : object?.generation;
}

/** Jobs and bare pods may be deleted once they have terminated. */
function listLongLivedObjects(manifests: readonly Manifest[]): DeclaredObject[] {
  return manifests
    .filter(({ kind }) => kind !== "Job" && kind !== "Pod")
    .map(({ apiVersion, kind, metadata: { namespace, name }, spec }) => {
      const needsReplicas = kind === "Deployment" && Number(Reflect.get(Object(spec), "replicas")) > 0;
      return { apiVersion, kind, name, ...(namespace && { namespace }), ...(needsReplicas && { needsReplicas }) };
    });
}

/** Also for a program's own addon, whose values may be plain strings. */
function protectSecretData(manifest: Manifest): Manifest {
  const fields = ["data", "stringData"].filter((field) => manifest.kind === "Secret" && manifest[field] !== undefined);
  return { ...manifest, ...Object.fromEntries(fields.map((field) => [field, pulumi.secret(manifest[field])])) };
}

/** The provider dispatches on the type token alone, so one class serves every kind. */
class ObjectResource extends pulumi.CustomResource {}

/** A bundle of Kubernetes objects that are created and deleted together. */
export class Addon extends pulumi.ComponentResource {
  readonly addonName: string;
  readonly objects: readonly DeclaredObject[];
  /** Changes with any of its objects, and resolves once they all exist. */
  readonly fingerprint: pulumi.Output<string>;

  /** `givenManifests` may contain Outputs anywhere but in their kind, name and namespace. */
  constructor(
    name: string,
    addonName: string,
    context: AddonContext,
    givenManifests: readonly Manifest[],
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("openstack-k8s:index:Addon", `${name}-${addonName}`, {}, opts);
    const manifests = givenManifests.map(protectSecretData);
    this.addonName = addonName;
    this.objects = listLongLivedObjects(manifests);
    const settings = {
      addonName,
      apiHost: context.network.getVip(API_VIP_NAME).fixedAddress,
      apiPort: context.spec.api.port,
      getAccountGeneration: (namespace: string | undefined, name: string) =>
        getGeneration(context, { kind: "ServiceAccount", metadata: { namespace, name } }),
    };
    const resources: pulumi.CustomResource[] = [];
    let previous: pulumi.CustomResource[] = [];
    for (const stage of [0, 1, 2]) {
      const dependsOn = previous;
      const stageResources = manifests
        .filter((manifest) => getApplyStage(manifest) === stage)
        .map((manifest) => this.#declare(name, applyPodSettings(manifest, settings), context, dependsOn));
      resources.push(...stageResources);
      if (stageResources.length > 0) previous = stageResources;
    }
    this.fingerprint = pulumi
      .all([pulumi.jsonStringify(manifests), ...resources.map(({ urn }) => urn)])
      .apply(([text = ""]) => hash("sha256", text));
    this.registerOutputs();
  }

  #declare(
    prefix: string,
    manifest: Manifest,
    context: AddonContext,
    dependsOn: pulumi.Resource[],
  ): pulumi.CustomResource {
    const [{ provider, pki }, { apiVersion, kind, metadata }] = [context, manifest];
    const generation = getGeneration(context, manifest);
    // The provider cannot update an object that does not exist.
    const recreateOptions = findObject(context, manifest)?.state === "missing" && {
      replaceOnChanges: ["*"],
      deleteBeforeReplace: true,
    };
    // Readiness checks all workloads at the end. Awaiting them here would use up `--parallel` while nodes still join.
    const skipAwait = /^(DaemonSet|Deployment|Service|Ingress)$/.test(kind) && { "pulumi.com/skipAwait": "true" };
    // A restore recreates objects that another run of the provider wrote.
    const annotations = {
      ...metadata.annotations,
      ...skipAwait,
      "pulumi.com/patchForce": "true",
      ...(generation && { [ANNOTATIONS.generation]: generation }),
    };
    const labels = { ...metadata.labels, [LABELS.addon]: this.addonName };
    return new ObjectResource(
      `kubernetes:${apiVersion === "v1" ? "core/v1" : apiVersion}:${kind}`,
      [prefix, metadata.namespace, metadata.name].filter(Boolean).join("-"),
      {
        ...manifest,
        metadata: { ...metadata, labels, annotations },
      },
      // They are deleted with the cluster, so `destroy` needs no API.
      { parent: this, provider, dependsOn, deletedWith: pki, ...recreateOptions },
    );
  }
}
