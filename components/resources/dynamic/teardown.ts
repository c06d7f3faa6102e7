import * as pulumi from "@pulumi/pulumi";
import type { CloudAccess } from "../../clients/openstack/client.ts";
import type { TeardownProps } from "../../provider/handlers/teardown.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import { awaitOutput, awaitUrn, type Inputs } from "../../pulumi/outputs.ts";
import type { Pki } from "./pki.ts";

/**
 * The resource that a `destroy` deletes before any of `servers`, all of which are under `parent`.
 *
 * The engine deletes in batches, longest dependency chains first, so this resource must be deeper than every server.
 * Yet it must not depend on one, or a targeted destroy of that server would trigger it. A dependency on the component's
 * own URN does both: only the deletion order expands it to the children that were recorded earlier.
 *
 * `protect` is the cluster's: a `destroy --skip-preview` still deletes whatever no protected resource depends on.
 */
export async function declareTeardown(
  name: string,
  pki: Pki,
  { projectId, region, settings = {} }: CloudAccess,
  servers: Promise<readonly pulumi.CustomResource[]>,
  parent: pulumi.ComponentResource,
  { protect, hasServers }: { readonly protect: boolean; readonly hasServers: boolean },
): Promise<DynamicResource> {
  await Promise.all((await servers).map(({ id }) => awaitOutput(id)));
  const props: Inputs<TeardownProps & { run: object }> = {
    clusterId: pki.id,
    projectId,
    region,
    settings: pulumi.secret(settings),
    run: { hasServers },
  };
  // Given the component itself, the SDK would substitute its children.
  const component = new pulumi.DependencyResource(await awaitUrn(parent));
  return new DynamicResource("Teardown", name, props, { parent, dependsOn: component, ...(protect && { protect }) });
}
