import * as pulumi from "@pulumi/pulumi";
import type { CloudAccess } from "../../clients/openstack/client.ts";
import type { Scope } from "../../clients/openstack/scope.ts";
import { DynamicResource } from "../../pulumi/dynamic-resource.ts";
import { awaitOutput } from "../../pulumi/outputs.ts";

/** The stack's first resource. It stores the project and region of the run that created it. */
export class Guard extends DynamicResource<"Guard"> {
  readonly scope: pulumi.Output<Scope>;
  /** Whether an earlier run created it. */
  readonly isExisting: Promise<boolean>;

  constructor(name: string, { projectId, region }: CloudAccess, parent: pulumi.Resource) {
    const runId = crypto.randomUUID();
    super("Guard", name, { projectId, region, run: { runId } }, { parent, ignoreChanges: ["projectId", "region"] });
    this.scope = pulumi.output({
      projectId: this.getOutput<string>("projectId"),
      region: this.getOutput<string>("region"),
    });
    this.isExisting = awaitOutput(this.id).then((id) => id !== undefined && id !== runId);
  }
}
