/** What the state holds about one cluster. It is the same for every program, and for an update that failed midway. */
import type { KubeAccess } from "../../components/clients/kubernetes/client.ts";
import type { Scope } from "../../components/clients/openstack/scope.ts";
import { METADATA_KEYS } from "../../components/contracts/identifiers.ts";
import { getKeysResourceSuffix, listRecordedGenerations } from "../../components/model/rotation.ts";
import { getStackCredentials, type Keyring, type PkiSecrets } from "../../components/pki/cluster-keys.ts";
import { type Deployment, readDeployment, type StackOptions, type StateResource } from "./pulumi.ts";

export interface ClusterOptions extends StackOptions {
  readonly cluster?: string;
}

export interface StoredServer {
  readonly id: string;
  readonly name: string;
  readonly metadata: Readonly<Record<string, string | undefined>>;
}

const CLUSTER_TYPE = "openstack-k8s:index:Cluster";

/** A URN is `urn:pulumi:STACK::PROJECT::TYPE::NAME`. */
export function parseUrn(urn: string): { stack: string; project: string; name: string } {
  const [prefix = "", project = "", , ...name] = urn.split("::");
  return { stack: prefix.slice("urn:pulumi:".length), project, name: name.join("::") };
}

export class StoredCluster {
  readonly urn: string;
  /** Its descendants, with those whose creation was interrupted. */
  readonly resources: readonly StateResource[];
  readonly #providers: readonly StateResource[];

  constructor(urn: string, { resources = [], pending_operations: operations = [] }: Deployment) {
    const urns = new Set([urn]);
    // The state lists a parent before its children.
    const all = [...resources, ...operations.flatMap(({ type, resource }) => (type === "creating" ? resource : []))];
    this.urn = urn;
    this.resources = all.filter((resource) => urns.has(resource.parent ?? "") && urns.add(resource.urn));
    this.#providers = resources.filter(({ type }) => type === "pulumi:providers:openstack");
  }

  /** The current resources whose type token ends in `kind`. */
  list(kind: string): StateResource[] {
    return this.resources.filter(({ type, id, delete: isReplaced }) => type.endsWith(`:${kind}`) && id && !isReplaced);
  }

  /** By the name that follows the cluster's own. */
  find(kind: string, suffix = ""): StateResource | undefined {
    const name = parseUrn(this.urn).name + suffix;
    return this.list(kind).find(({ urn }) => parseUrn(urn).name === name);
  }

  get provider(): StateResource | undefined {
    const reference = this.resources.find(({ type }) => type.startsWith("openstack:"))?.provider;
    return this.#providers.find(({ urn, id }) => `${urn}::${id}` === reference);
  }

  get scope(): Scope | undefined {
    return (this.find("Guard") ?? this.find("Teardown"))?.outputs as Scope | undefined;
  }

  get pki(): { readonly clusterId: string; readonly secrets: PkiSecrets } {
    const { id, outputs } = this.find("Pki") ?? {};
    if (!id) throw new Error("The state has no keys for the cluster. Run `pulumi up`.");
    return { clusterId: id, secrets: outputs?.secrets as PkiSecrets };
  }

  /** The CAs that the most advanced server trusts, the active one first. All servers accept that one. */
  get signingKeys(): Keyring["signingKeys"] {
    const [generations = [0]] = listRecordedGenerations(this.servers, "ca");
    const findKeys = (generation: number): unknown =>
      generation === 0
        ? this.pki.secrets
        : this.find("Keys", getKeysResourceSuffix("ca", generation))?.outputs?.secrets;
    return generations.map(findKeys) as unknown as Keyring["signingKeys"];
  }

  /** The nodes' servers, without the bastion. */
  get servers(): StoredServer[] {
    return this.list("Instance")
      .map(({ id, inputs }) => ({ id, name: inputs?.name, metadata: inputs?.metadata ?? {} }) as StoredServer)
      .filter(({ metadata }) => metadata[METADATA_KEYS.nodeId]);
  }

  get immutableSettings(): { readonly name: string; readonly "api.port": number; readonly "network.cni": string } {
    const text = this.servers[0]?.metadata[METADATA_KEYS.immutableSettings];
    if (!text) throw new Error("The state has no server of the cluster. Run `pulumi up`.");
    return JSON.parse(text);
  }

  /** With the stack's own credential. The API's floating IP comes first, then its load balancer, then its VIP. */
  get apiAccess(): KubeAccess {
    const port = this.immutableSettings["api.port"];
    const address =
      this.find("FloatingIp", "-api")?.outputs?.address ??
      this.find("FloatingIpAssociate", "-api")?.outputs?.floatingIp ??
      this.find("LoadBalancer")?.outputs?.vipAddress ??
      (this.find("Port", "-api")?.outputs?.allFixedIps as string[] | undefined)?.[0];
    if (!address) throw new Error("The state has no address of the API. Run `pulumi up`.");
    return { server: `https://${address}:${port}`, ...getStackCredentials(this.signingKeys) };
  }
}

export const listClusters = (deployment: Deployment): StoredCluster[] =>
  (deployment.resources ?? [])
    .filter(({ type }) => type === CLUSTER_TYPE)
    .map(({ urn }) => new StoredCluster(urn, deployment));

export function selectCluster(clusters: readonly StoredCluster[], options: ClusterOptions): StoredCluster {
  if (clusters.length === 0)
    throw new Error("The stack has no cluster. Run `pulumi up`, or name another with --stack.");
  const names = clusters.map(({ urn }) => parseUrn(urn).name);
  const [selected, ...others] = clusters.filter((_, index) => (options.cluster ?? names[index]) === names[index]);
  if (selected && others.length === 0) return selected;
  const value = options.cluster === undefined ? "not set" : `"${options.cluster}"`;
  throw new Error(`--cluster is ${value}. Use one of ${names.join(", ")}.`);
}

export const readCluster = async (options: ClusterOptions): Promise<StoredCluster> =>
  selectCluster(listClusters(await readDeployment(options)), options);
