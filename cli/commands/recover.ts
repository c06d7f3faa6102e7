/** After a killed `pulumi up`: frees the stack's lock, deletes what the state never recorded, and clears the state. */

import { deleteOrphanedResources } from "../../components/operations/orphans.ts";
import { type OutputOptions, printResult } from "../output.ts";
import { loginToCloud } from "../stack/cloud.ts";
import { type Deployment, readConfig, readDeployment, runPulumi, type StackOptions } from "../stack/pulumi.ts";
import { listClusters } from "../stack/stored-cluster.ts";

async function* deleteOrphans(options: StackOptions): AsyncGenerator<string> {
  const [deployment, config] = await Promise.all([readDeployment(options), readConfig(options)]);
  const { resources: recorded = [], pending_operations: operations = [], manifest } = deployment;
  const pending = operations.filter(({ type }) => type === "creating").map(({ resource }) => resource);
  for (const cluster of listClusters(deployment)) {
    const creating = pending.filter((resource) => cluster.resources.includes(resource));
    if (!creating.some(({ type }) => type.startsWith("openstack:"))) continue;
    const cloud = await loginToCloud(cluster, config);
    yield* deleteOrphanedResources(cloud, cluster.pki.clusterId, { recorded, creating, time: manifest?.time ?? "" });
  }
}

export async function runRecover(options: StackOptions & OutputOptions): Promise<void> {
  // Pulumi Cloud answers with an error when no update is running.
  await runPulumi(["cancel", "--yes"], options).catch(() => {});
  // This copy is imported again, so its secrets stay encrypted.
  const state: { deployment?: Deployment } = JSON.parse(await runPulumi(["stack", "export"], options));
  const { pending_operations: operations = [], ...deployment } = state.deployment ?? {};
  const deleted: string[] = [];
  if (operations.length > 0) {
    for await (const orphan of deleteOrphans(options)) {
      deleted.push(orphan);
      if (!options.json) console.log(`Deleted ${orphan}`);
    }
    await runPulumi(["stack", "import"], options, JSON.stringify({ ...state, deployment }));
  }
  printResult({ deleted, clearedOperationCount: operations.length }, options, () => [
    `Cleared ${operations.length} interrupted operations. Go on with \`pulumi up\` or \`pulumi destroy\`.`,
  ]);
}
