import { setImmediate as tick } from "node:timers/promises";
import type * as kubernetes from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { CloudAccess } from "../clients/openstack/client.ts";
import { getResourceDescription } from "../contracts/identifiers.ts";
import { API_VIP_NAME } from "../model/vips.ts";
import { hashCaCertificate } from "../pki/cluster-keys.ts";
import { renderKubeconfig } from "../pki/kubeconfig.ts";
import { makePlan } from "../plan/plan.ts";
import { getCloudAccess } from "../pulumi/cloud-access.ts";
import { DynamicProvider, type DynamicResource } from "../pulumi/dynamic-resource.ts";
import { awaitOutput } from "../pulumi/outputs.ts";
import { getApiAllowedCidrs } from "../spec/api.ts";
import { CONTROL_PLANE } from "../spec/nodes.ts";
import type { AddonContext } from "./addons/addon.ts";
import { declareHelmReleases } from "./addons/helm.ts";
import { type InstalledAddons, installAddons } from "./addons/index.ts";
import { createKubernetesProvider } from "./addons/provider.ts";
import { type ClusterArgs, getSourceResources, resolveSpec } from "./args.ts";
import { Credential } from "./dynamic/credential.ts";
import { Guard } from "./dynamic/guard.ts";
import { Pki } from "./dynamic/pki.ts";
import { declareReadiness } from "./dynamic/readiness.ts";
import { declareRevocation } from "./dynamic/revocation.ts";
import { declareBackup, declarePreparation, listRolledControlPlanes } from "./dynamic/safeguards.ts";
import { declareTeardown } from "./dynamic/teardown.ts";
import { Extensions } from "./extensions.ts";
import { declareNetworkAccess } from "./network/access.ts";
import { Network } from "./network/network.ts";
import { declareVirtualPorts } from "./network/virtual-ports.ts";
import { Bastion } from "./nodes/bastion.ts";
import { type NodeContext, RolloutScheduler } from "./nodes/context.ts";
import { ControlPlane } from "./nodes/control-plane.ts";
import { MinionPool } from "./nodes/minion-pool.ts";
import type { NodeInfo } from "./nodes/node.ts";
import { completePlan, discoverStack, logPlan, rethrowSettingsError } from "./planning.ts";

interface ClusterResources extends InstalledAddons {
  readonly context: NodeContext;
  readonly nodes: pulumi.Output<NodeInfo[]>;
  readonly bastion: Bastion | undefined;
  readonly readiness: DynamicResource;
  readonly admin: Credential;
}

const getApiEndpoint = ({ spec, network }: NodeContext): pulumi.Output<string> =>
  pulumi.interpolate`https://${spec.api.dnsName ?? network.getVip(API_VIP_NAME).address}:${spec.api.port}`;

const listNodeInfos = ({ plan, scheduler }: NodeContext): pulumi.Output<NodeInfo>[] =>
  [...plan.nodes.keys()].map((id) => pulumi.output(scheduler.getProgress(id).info.promise));

/** A Kubernetes cluster on OpenStack: network, control plane, minion pools and addons. */
export class Cluster extends pulumi.ComponentResource {
  /** An administrator's kubeconfig, as a secret. It resolves once the cluster is healthy. */
  readonly kubeconfig: pulumi.Output<string>;
  readonly apiEndpoint: pulumi.Output<string>;
  /** The address that `api.dnsName` must resolve to. */
  readonly apiAddress: pulumi.Output<string>;
  /** The address at which nodes reach the API. */
  readonly privateApiAddress: pulumi.Output<string>;
  /** The value for `kubeadm join --discovery-token-ca-cert-hash`. */
  readonly caCertHash: pulumi.Output<string>;
  /** In the order in which they were added. */
  readonly nodes: pulumi.Output<NodeInfo[]>;
  /** `nodes` for a stack output. In a preview, a new node makes all of `nodes` unknown, but only one element here. */
  readonly nodeList: Promise<pulumi.Output<NodeInfo>[]>;
  /** The address of the ingress addon, or `null` if it is disabled. */
  readonly ingressAddress: pulumi.Output<string | null>;
  readonly bastionAddress: pulumi.Output<string | null>;
  /** The URL of each exposed addon, by name. */
  readonly addonUrls: pulumi.Output<Record<string, string>>;
  /** The password of those URLs, as a secret. */
  readonly addonPassword: pulumi.Output<string | null>;
  /** For `MinionPool` and `Addon`. */
  readonly extensions: Extensions;
  readonly #resources: Promise<ClusterResources>;
  #provider: kubernetes.Provider | undefined;

  constructor(name: string, args: ClusterArgs, opts?: pulumi.ComponentResourceOptions) {
    const providers = [new DynamicProvider(name, opts?.parent)];
    super("openstack-k8s:index:Cluster", name, {}, pulumi.mergeOptions(opts, { providers }));
    this.extensions = new Extensions(name);
    this.#resources = this.#build(name, args).catch(rethrowSettingsError);
    const selectOutput = <T>(pick: (resources: ClusterResources) => pulumi.Input<T>) => {
      const output = pulumi.output(this.#resources.then(pick)) as pulumi.Output<T>;
      // The SDK subscribes to stack outputs late, and Node.js would warn of that beside an early settings error.
      output.apply(() => {});
      return output;
    };

    this.apiEndpoint = selectOutput(({ context }) => getApiEndpoint(context));
    this.apiAddress = selectOutput(({ context }) => context.network.getVip(API_VIP_NAME).address);
    this.privateApiAddress = selectOutput(({ context }) => context.network.getVip(API_VIP_NAME).fixedAddress);
    this.caCertHash = selectOutput(({ context }) =>
      pulumi.unsecret(context.keys.active.apply(({ ca }) => hashCaCertificate(ca.cert))),
    );
    this.nodes = selectOutput(({ nodes }) => nodes);
    this.nodeList = this.#resources.then(({ context }) => listNodeInfos(context));
    // Pulumi warns about an undefined output.
    this.ingressAddress = selectOutput<string | null>(({ ingressAddress }) => ingressAddress ?? null);
    this.bastionAddress = selectOutput<string | null>(({ bastion }) => bastion?.address ?? null);
    this.addonUrls = selectOutput(({ addonUrls }) => addonUrls);
    this.addonPassword = selectOutput<string | null>(({ addonPassword }) => addonPassword ?? null);
    const config = selectOutput(({ context, admin, readiness }) =>
      pulumi
        .all([getApiEndpoint(context), context.keys.caBundle, admin.pair, readiness.urn])
        .apply(([server, ca, pair]) => renderKubeconfig(context.spec.name, { server, ca, ...pair })),
    );
    this.kubeconfig = pulumi.secret(config);
    this.registerOutputs();
  }

  /** For the program's own Kubernetes resources, which then wait until the cluster is healthy. Created lazily. */
  get provider(): kubernetes.Provider {
    const source = this.#resources.then(({ context, readiness }) => ({ ...context, after: readiness }));
    this.#provider ??= createKubernetesProvider(this.extensions.owner, source, {}, this);
    return this.#provider;
  }

  async #build(name: string, clusterArgs: ClusterArgs): Promise<ClusterResources> {
    // The program's next lines may add pools and addons.
    await tick();
    const args = this.extensions.finalizeArgs(clusterArgs);
    const spec = await resolveSpec(args, (text) => void pulumi.log.warn(text, this));
    const parent = { parent: this };

    const firstAccess = await getCloudAccess(this);
    const guard = new Guard(name, firstAccess, this);
    const existing = guard.isExisting.then((isExisting) =>
      isExisting ? { cloud: firstAccess, name: spec.name } : undefined,
    );
    const pki = new Pki(name, spec, { ...parent, dependsOn: getSourceResources(args) }, existing);
    const { input, keys } = await discoverStack(name, { spec, guard, pki, access: firstAccess }, this);
    const firstPlan = makePlan(input);
    const accessArgs = { pki, cloud: firstAccess, plan: firstPlan.network, sources: getApiAllowedCidrs(spec) };
    const networkArgs = {
      spec,
      placement: firstPlan.placement,
      plan: firstPlan.network,
      isInitialized: firstPlan.isInitialized,
      description: pki.id.apply(getResourceDescription),
      access: [declareNetworkAccess(name, accessArgs, this)],
    };
    const network = new Network(name, networkArgs, parent);

    const server = pulumi.interpolate`https://${network.getVip(API_VIP_NAME).address}:${spec.api.port}`;
    const access = pulumi.secret({
      server,
      ca: keys.stackCredentials.ca,
      cert: keys.stackCredentials.cert,
      key: keys.stackCredentials.key,
    });
    const plan = await completePlan(input, firstPlan, network, access);
    await logPlan(plan, this);
    const cloud = async (refresh: boolean): Promise<CloudAccess> => (refresh ? getCloudAccess(this) : firstAccess);
    const scheduler = new RolloutScheduler();
    const context: NodeContext = { spec, plan, pki, keys, network, scheduler, access, cloud };
    scheduler.preparation.resolve(declarePreparation(name, context, this));

    new ControlPlane(`${name}-${CONTROL_PLANE}`, context, parent);
    for (const pool of Object.keys(spec.minionPools).filter((pool) => !this.extensions.pools.has(pool))) {
      new MinionPool(pool, { cluster: this, context });
    }
    this.extensions.context.resolve(context);
    // After the first batch, so that it does not compete with servers for the engine's parallelism.
    const virtualPortsArgs = { spec, clusterId: pki.id, cloud: firstAccess, network };
    scheduler.virtualPorts.resolve(
      scheduler.waitForFirstBatch(plan).then(() => declareVirtualPorts(name, virtualPortsArgs, this)),
    );
    const nodes = pulumi.all(listNodeInfos(context));
    const bastion = plan.bastion && new Bastion(`${name}-bastion`, context, plan.bastion, parent);

    const nodeServers = [...plan.nodes.keys()].map(
      async (id) => (await scheduler.getProgress(id).server.promise).resource,
    );
    const servers = Promise.all([...nodeServers, ...(bastion ? [bastion.server] : [])]);
    void declareTeardown(name, pki, firstAccess, servers, this, {
      protect: spec.protect,
      hasServers: input.cloud.servers.length > 0,
    });

    // Network creation runs concurrently with the bundling of the addons.
    await awaitOutput(network.urn);
    const installed = this.#declareAddons(name, context);
    scheduler.backup.resolve(
      Promise.all(installed.backup ? [declareBackup(name, context, installed.backup.fingerprint, this)] : []),
    );
    const admin = new Credential(name, context, spec, parent);
    const others = Promise.all([
      scheduler.virtualPorts.promise,
      declareRevocation(name, context, admin, this),
      installed.releases,
    ]).then((resources) => [network, admin, ...resources.flat(), ...(bastion ? [bastion] : [])]);
    const readiness = declareReadiness(name, context, { ...installed, nodes, others }, this);
    return { ...installed, context, nodes, bastion, readiness, admin };
  }

  #declareAddons(name: string, nodes: NodeContext): InstalledAddons & { releases: Promise<pulumi.Resource[]> } {
    const { spec, pki, keys, network, access, scheduler, plan } = nodes;
    const source = scheduler.bootstrap.promise.then((after) => ({ ...nodes, after }));
    // An interrupted run leaves objects that the state lacks, and a restore recreates older ones.
    const provider = createKubernetesProvider(`${name}-addons`, source, { upsertExistingObjects: true }, this);
    const startDependencies = scheduler.bootstrap.promise.then((bootstrap) => [bootstrap]);
    const rolled = scheduler.getWaitConditions(listRolledControlPlanes(plan));
    const observed = plan.cluster.reachable ? plan.cluster.objects : new Map();
    const context: AddonContext = {
      spec,
      pki,
      keys,
      network,
      provider,
      access,
      startDependencies,
      rolled,
      observed,
      generation: plan.network.generation,
    };
    const installed = installAddons(name, context, { parent: this });
    return {
      ...installed,
      addons: [...installed.addons, ...this.extensions.addons.map((declare) => declare(context, installed.addons))],
      releases: declareHelmReleases(name, { ...nodes, provider, addons: installed.addons }, this),
    };
  }
}
