/** Logs in as a cluster's OpenStack provider would. */

import type { OpenStack } from "../../components/clients/openstack/client.ts";
import { type ProviderSettings, SETTING_KEYS } from "../../components/clients/openstack/credentials.ts";
import { connectToCloud, describeMismatch } from "../../components/clients/openstack/scope.ts";
import { listServers } from "../../components/discovery/owned-resources.ts";
import type { StackConfig } from "./pulumi.ts";
import { parseUrn, type StoredCluster } from "./stored-cluster.ts";

/** The default provider takes the current `openstack:` keys. Only the state has the arguments of a program's own. */
function getProviderSettings({ provider }: StoredCluster, config: StackConfig): ProviderSettings {
  const isExplicit = provider && !/^default(_\d|$)/.test(parseUrn(provider.urn).name);
  const entries = SETTING_KEYS.map((key) => {
    const value = isExplicit ? provider.inputs?.[key] : config[`openstack:${key}`];
    return [key, typeof value === "string" ? value : JSON.stringify(value ?? undefined)];
  });
  return Object.fromEntries(entries.filter(([, value]) => value));
}

/** Rejects credentials of another project or region, with which every server would seem to be deleted. */
export async function loginToCloud(cluster: StoredCluster, config: StackConfig): Promise<OpenStack> {
  const cloud = await connectToCloud({ settings: getProviderSettings(cluster, config) });
  const mismatch = cluster.scope && describeMismatch(cluster.scope, cloud.access);
  if (mismatch && (await listServers(cloud, cluster.pki.clusterId)).length === 0) throw new Error(mismatch);
  return cloud;
}
