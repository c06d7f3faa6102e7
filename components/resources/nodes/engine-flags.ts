/**
 * `--target`, `--exclude` and `--replace` make the engine deviate from the plan without notifying the program. The
 * outputs that it returns for a resource reveal the deviation, in a preview too.
 */
import type * as pulumi from "@pulumi/pulumi";
import { createPlainError } from "../../pulumi/errors.ts";
import { awaitOutput } from "../../pulumi/outputs.ts";

/** The engine returns the old value of a resource that it skips. */
export async function verifyNotSkipped(output: pulumi.Output<string>, planned: string): Promise<void> {
  const actual = await awaitOutput(output);
  if (actual === undefined || actual === planned) return;
  throw createPlainError(
    "The plan adds, replaces or removes nodes, which a run with --target or --exclude cannot do in a safe order. " +
      "Run `pulumi up` without them. To replace only some nodes, name them in replaceNodes.",
  );
}

/** The engine deletes a replaced resource at the end of the run, which this error prevents. */
export async function verifyNotReplaced(
  resource: pulumi.CustomResource,
  liveId: string,
  subject: string,
): Promise<void> {
  if ((await awaitOutput(resource.id)) === liveId) return;
  throw createPlainError(
    `This run would replace ${subject} (${liveId}), which is in use. Run it without --replace, and replace a node by ` +
      "naming it in replaceNodes. With no --replace, the state lacks that resource: import an earlier copy of the state.",
  );
}
