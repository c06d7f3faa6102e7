import type { OpenStack } from "../../components/clients/openstack/client.ts";
import { METADATA_KEYS } from "../../components/contracts/identifiers.ts";
import { tryDiscoverCluster } from "../../components/discovery/cluster.ts";
import { discoverPlanInput } from "../../components/discovery/index.ts";
import { listServers } from "../../components/discovery/owned-resources.ts";
import { checkNetwork } from "../../components/plan/network-drift.ts";
import { makePlan } from "../../components/plan/plan.ts";
import { SettingsError } from "../../components/spec/errors.ts";
import { parseSpec } from "../../components/spec/parse.ts";
import { PROJECT, type Spec } from "../../components/spec/schema.ts";
import { type OutputOptions, printResult } from "../output.ts";
import { loginToCloud } from "../stack/cloud.ts";
import { readConfig, type StackConfig } from "../stack/pulumi.ts";
import { selectSettings } from "../stack/settings.ts";
import { type ClusterOptions, parseUrn, readCluster, type StoredCluster } from "../stack/stored-cluster.ts";
import { buildStatusReport, formatStatusReport, type Observation } from "../status-report.ts";

/** Settings that `pulumi up` would reject must not hide the cluster's status. */
function catchRejection<T>(compute: () => T): T | { unknownReason: string } {
  try {
    return compute();
  } catch (error) {
    if (error instanceof SettingsError) return { unknownReason: error.message };
    throw error;
  }
}

/** Another project's program may compute or override the settings, which only running it would show. */
function resolveSpec({ urn }: StoredCluster, config: StackConfig): Spec | { unknownReason: string } {
  const { project, stack } = parseUrn(urn);
  if (project !== PROJECT) return { unknownReason: "The program supplies the settings. Run `pulumi preview`." };
  return catchRejection(() => parseSpec(selectSettings(config), stack));
}

async function observe(stored: StoredCluster, cloud: OpenStack, config: StackConfig): Promise<Observation> {
  const { clusterId, secrets } = stored.pki;
  const { server: _, ...credentials } = stored.apiAccess;
  const spec = resolveSpec(stored, config);
  const observing = tryDiscoverCluster(stored.apiAccess, 0);
  if ("unknownReason" in spec) {
    const servers = (await listServers(cloud, clusterId)).filter(({ metadata }) => metadata[METADATA_KEYS.nodeId]);
    return { servers, cluster: await observing, plan: spec, networkFindings: [] };
  }
  const identity = Promise.resolve({ clusterId, secret: secrets.secret, credentials });
  const input = await discoverPlanInput(spec, cloud.access, identity, observing);
  const plan = catchRejection(() => makePlan(input));
  const networkFindings = "unknownReason" in plan ? [] : [...checkNetwork(spec, input.cloud, input.cluster)];
  return { servers: input.cloud.servers, cluster: input.cluster, plan, networkFindings };
}

export async function runStatus(options: ClusterOptions & OutputOptions): Promise<void> {
  const [stored, config] = await Promise.all([readCluster(options), readConfig(options)]);
  const report = buildStatusReport(stored, await observe(stored, await loginToCloud(stored, config), config));
  printResult(report, options, formatStatusReport);
  if (!report.isHealthy) process.exitCode = 1;
}
