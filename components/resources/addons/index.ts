import * as pulumi from "@pulumi/pulumi";
import { buildBackupManifests } from "../../addons/backup.ts";
import { buildCertificateApproverManifests } from "../../addons/certificate-approver.ts";
import { buildCoreDnsManifests } from "../../addons/dns.ts";
import { buildKubeProxyManifests } from "../../addons/kube-proxy.ts";
import { buildKubepushManifests } from "../../addons/kubepush/manifests.ts";
import { KUBEPUSH_NAME } from "../../addons/kubepush/workloads.ts";
import { buildLocalStorageManifests } from "../../addons/local-storage.ts";
import { buildNetworkPolicyManifests } from "../../addons/network-policy.ts";
import { buildPodNetworkManifests } from "../../addons/pod-network.ts";
import { applyUserPodSettings } from "../../addons/pod-settings.ts";
import { buildRuntimeClasses, listRuntimeHandlerNames } from "../../addons/runtime-classes.ts";
import type { AuthOptions } from "../../clients/openstack/keystone.ts";
import { listNodeSpecs } from "../../spec/node-specs.ts";
import { Addon, type AddonContext } from "./addon.ts";
import { CLOUD_ADDONS } from "./cloud.ts";
import { getAddonCredentials } from "./cloud-credential.ts";
import { type AddonDefinition, type AddonOutputs, type AddonScope, CERTIFICATE_APPROVER_NAME } from "./definition.ts";
import { GATEWAY_ADDONS } from "./gateway.ts";
import { TRAFFIC_ADDONS } from "./traffic.ts";

export interface InstalledAddons extends Readonly<AddonOutputs> {
  readonly addons: readonly Addon[];
  readonly backup: Addon | undefined;
  readonly addonUrls: pulumi.Output<Record<string, string>>;
}

const BACKUP_ADDON_NAME = "backup";

/** Every built-in addon, in the order in which they are declared. */
const REGISTRY: readonly AddonDefinition[] = [
  {
    name: "kube-proxy",
    settingsKey: "kubeProxy",
    isEnabled: ({ addons }) => addons.kubeProxy.enabled,
    declare: ({ spec, rolled }) => ({ manifests: buildKubeProxyManifests(spec), dependsOn: rolled }),
  },
  {
    name: "pod-network",
    isEnabled: ({ network }) => network.cni === "routed",
    declare: ({ spec }) => ({ manifests: buildPodNetworkManifests(spec) }),
  },
  {
    name: "network-policy",
    settingsKey: "networkPolicy",
    isEnabled: ({ network, addons }) => network.cni === "routed" && addons.networkPolicy.enabled,
    declare: ({ spec }) => ({ manifests: buildNetworkPolicyManifests(spec) }),
  },
  {
    name: CERTIFICATE_APPROVER_NAME,
    isEnabled: () => true,
    declare: ({ spec }) => ({ manifests: buildCertificateApproverManifests(spec) }),
  },
  {
    name: "dns",
    settingsKey: "dns",
    isEnabled: ({ addons }) => addons.dns.enabled,
    declare: ({ spec }) => ({ manifests: buildCoreDnsManifests(spec) }),
  },
  {
    name: "local-storage",
    isEnabled: (spec) => listNodeSpecs(spec).some(({ localVolumes }) => Object.keys(localVolumes).length > 0),
    declare: () => ({ manifests: buildLocalStorageManifests() }),
  },
  {
    name: "runtime-classes",
    isEnabled: (spec) => listRuntimeHandlerNames(spec).length > 0,
    declare: ({ spec }) => ({ manifests: buildRuntimeClasses(spec) }),
  },
  {
    name: BACKUP_ADDON_NAME,
    isEnabled: ({ backup }) => backup !== undefined,
    declare: (scope) => ({ manifests: scope.spec.backup ? buildBackupManifests(scope, scope.spec.backup) : [] }),
  },
  ...TRAFFIC_ADDONS,
  ...GATEWAY_ADDONS,
  {
    name: KUBEPUSH_NAME,
    settingsKey: "kubepush",
    isEnabled: ({ addons }) => addons.kubepush.enabled,
    declare: ({ spec }) => ({ manifests: buildKubepushManifests(spec) }),
  },
  ...CLOUD_ADDONS,
];

/** Declares every addon that the settings enable. */
export function installAddons(
  name: string,
  context: AddonContext,
  opts: AddonScope["opts"],
  registry = REGISTRY,
): InstalledAddons {
  const declared = new Map<string, Addon>();
  const outputs: AddonOutputs = { definitions: {} };
  let cloudCredentials: pulumi.Output<AuthOptions> | undefined;
  const getCloudCredentials = () => {
    cloudCredentials ??= getAddonCredentials(name, context, opts.parent);
    return cloudCredentials;
  };
  const scope: AddonScope = { ...context, name, opts, declared, outputs, getCloudCredentials };
  for (const definition of registry.filter(({ isEnabled }) => isEnabled(context.spec))) {
    const { manifests, dependsOn = [], declareDependents } = definition.declare(scope);
    const { settingsKey } = definition;
    const configured = settingsKey ? applyUserPodSettings(manifests, context.spec, settingsKey) : manifests;
    const addon = new Addon(name, definition.name, context, configured, { ...opts, dependsOn });
    declared.set(definition.name, addon);
    declareDependents?.(addon);
  }
  const addonUrls = outputs.addonUrls ?? pulumi.output({} as Record<string, string>);
  return { ...outputs, addonUrls, addons: [...declared.values()], backup: declared.get(BACKUP_ADDON_NAME) };
}
