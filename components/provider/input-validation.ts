/** Validates a resource's new inputs against its old ones. The engine calls this before any change, and in previews. */
import type { CloudAccess } from "../clients/openstack/client.ts";
import type { Scope } from "../clients/openstack/scope.ts";
import type { Props } from "./dispatch.ts";

/** For the Pki resource of a stack that an earlier run created. */
export interface ExistingStack {
  readonly cloud: CloudAccess;
  readonly name: string;
}

const PKI_REPLACED_MESSAGE =
  "This run would replace the cluster's identity (its Pki resource), and with it every server and all of etcd's data. " +
  "Run it without --replace. To start again, run `pulumi destroy` first.";

const KEYS_REPLACED_MESSAGE =
  "This run would generate anew keys that the servers use. Run it without --replace, and raise a number under rotation " +
  "instead. If the state has lost this resource, import an earlier copy of the state.";

/** With `--replace` the engine passes no old inputs, as if the resource were new. The old cluster id is unknown too. */
async function checkPki(olds: Props, existing: ExistingStack | undefined): Promise<string | undefined> {
  if (olds.step || !existing) return undefined;
  const [{ OpenStack }, { hasNodesNamed }] = await Promise.all([
    import("../clients/openstack/client.ts"),
    import("../discovery/owned-resources.ts"),
  ]);
  return (await hasNodesNamed(new OpenStack(existing.cloud), existing.name)) ? PKI_REPLACED_MESSAGE : undefined;
}

/** A stack that predates the Guard resource stores its project only here. */
async function checkTeardown(olds: Props, news: Props, hasServers: unknown): Promise<string | undefined> {
  if (!olds.step || hasServers || olds.projectId === news.projectId) return undefined;
  const { describeMismatch } = await import("../clients/openstack/scope.ts");
  return describeMismatch(olds as unknown as Scope, news as unknown as Scope);
}

export async function findInputError(olds: Props, news: Props, run: Props = {}): Promise<string | undefined> {
  if (news.step === "Pki") return checkPki(olds, run.existing as ExistingStack | undefined);
  if (news.step === "Keys" && run.isDeployed && !olds.step) return KEYS_REPLACED_MESSAGE;
  if (news.step === "Teardown") return checkTeardown(olds, news, run.hasServers);
  return undefined;
}
