import * as kubernetes from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { withoutStackTraces } from "../../pulumi/errors.ts";
import { type HelmReleases, isChartDirectory } from "../../spec/addons/helm.ts";
import type { NodeContext } from "../nodes/context.ts";
import type { Addon } from "./addon.ts";

interface HelmContext extends Pick<NodeContext, "spec" | "pki" | "plan" | "scheduler"> {
  readonly provider: pulumi.ProviderResource;
  readonly addons: readonly Addon[];
}

function buildChartArgs(name: string, settings: HelmReleases[string]): kubernetes.helm.v3.ReleaseArgs {
  const { repository, chart = name, version, username, password } = settings;
  if (isChartDirectory(repository)) return { chart: `${repository}/${chart}` };
  const credentials = { ...(username && { username }), ...(password && { password: pulumi.secret(password) }) };
  return repository.startsWith("oci://")
    ? { chart: `${repository}/${chart}`, version, ...(password && { repositoryOpts: credentials }) }
    : { chart, version, repositoryOpts: { repo: repository, ...credentials } };
}

/** Declares `addons.helm` once every node has joined, so that no release's timeout runs during a roll. */
export async function declareHelmReleases(
  prefix: string,
  { spec, pki, plan, scheduler, provider, addons }: HelmContext,
  parent: pulumi.Resource,
): Promise<pulumi.Resource[]> {
  const entries = new Map(Object.entries(spec.addons.helm));
  if (entries.size === 0) return [];
  await scheduler.waitForJoins([...plan.nodes.keys()]);
  const releases = new Map<string, pulumi.Resource>();
  const declareRelease = (name: string): pulumi.Resource =>
    releases.getOrInsertComputed(name, () => {
      const settings = entries.get(name) as HelmReleases[string];
      const args = {
        ...buildChartArgs(name, settings),
        name,
        namespace: settings.namespace ?? name,
        createNamespace: true,
        // The settings do not tell which values were secrets.
        values: pulumi.secret(settings.values),
        timeout: spec.waitTimeoutSeconds,
        waitForJobs: true,
      };
      // It is deleted with the cluster, so `destroy` needs no API.
      const dependsOn = [...addons, ...settings.dependsOn.map(declareRelease)];
      // Helm allows one release of a name.
      const options = { parent, provider, dependsOn, deletedWith: pki, deleteBeforeReplace: true };
      return withoutStackTraces(() => new kubernetes.helm.v3.Release(`${prefix}-${name}`, args, options));
    });
  return [...entries.keys()].map(declareRelease);
}
