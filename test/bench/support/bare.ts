/** A stack with only the product's OpenStack and Kubernetes resources: no code, components or dynamic resources. */
import { writeFileSync } from "node:fs";
import { LAB_STATE } from "../../live/support/commands.ts";
import { exportState, selectBaselineStack } from "./stacks.ts";

const RESOURCES_PATH = `${LAB_STATE}/bare-resources.json`;
const ROOT_RESOURCE = { urn: "urn:pulumi:bench::bare::pulumi:pulumi:Stack::bare-bench", type: "pulumi:pulumi:Stack" };

export async function createBareStack() {
  const { deployment } = await exportState();
  const providerResources = deployment.resources.filter(({ type }) =>
    /^(pulumi:providers:)?(openstack|kubernetes)(:|$)/.test(type),
  );
  const urns = new Map(
    providerResources.map(({ urn, type }) => [
      urn,
      `urn:pulumi:bench::bare::${type}::${urn.split("::").at(-1).replace("default_", "")}`,
    ]),
  );
  const resources = providerResources.map(
    ({ urn, provider, dependencies = [], id, type, inputs, outputs, ignoreChanges }) => ({
      ...{ id, type, inputs, outputs, ignoreChanges, custom: true, parent: ROOT_RESOURCE.urn },
      urn: urns.get(urn),
      provider: provider?.replace(/^.*(?=::)/, (old) => urns.get(old)),
      dependencies: dependencies.flatMap((old) => urns.get(old) ?? []),
    }),
  );
  writeFileSync(RESOURCES_PATH, JSON.stringify(resources));

  const { pulumi, stack } = await selectBaselineStack("bare", { RESOURCES: RESOURCES_PATH });
  const state = { version: 3, deployment: { ...deployment, resources: [ROOT_RESOURCE, ...resources] } };
  writeFileSync(`${LAB_STATE}/bare-state.json`, JSON.stringify(state));
  await stack("import", "--file", `${LAB_STATE}/bare-state.json`);
  // The resources are the product's, so this stack must never change one.
  await pulumi("preview", "--expect-no-changes", "--diff");
  return pulumi;
}
