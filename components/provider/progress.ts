import * as pulumi from "@pulumi/pulumi";

// The provider's process is given the engine's address as its last argument, but does not connect by itself.
pulumi.runtime.resetOptions("", "", 1, process.argv.at(-1) ?? "", "", false, "");

const lastStatusByUrn = new Map<string, string>();

/** A resource stub that is sufficient for `pulumi.log` to find its row. With no URN, a message goes to the stack's. */
export const getResource = (urn: string): pulumi.Resource | undefined =>
  urn ? ({ urn: pulumi.output(urn) } as pulumi.Resource) : undefined;

/** Shows a status on a resource's row until the next status replaces it. */
export function showStatus(urn: string, status: string): void {
  if (lastStatusByUrn.get(urn) === status) return;
  lastStatusByUrn.set(urn, status);
  void pulumi.log.info(status, getResource(urn), undefined, true);
}
