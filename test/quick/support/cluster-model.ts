/** An in-memory cloud and cluster that apply a plan one operation at a time, with fault injection. */
import { expect } from "vitest";
import { INITIALIZED_TAG, METADATA_KEYS, OWNER_TAG_PREFIX } from "../../../components/contracts/identifiers.ts";
import { isControlPlane } from "../../../components/model/node-state.ts";
import { makePlan } from "../../../components/plan/plan.ts";
import { createsServer, isRolled } from "../../../components/plan/types.ts";
import { buildCluster, buildLiveState, buildNode, findServer, listRules, UNREACHABLE } from "./observed-state.ts";

const OBJECT_IDS = ["Deployment kube-system/coredns", "Service kube-system/kube-dns", "ConfigMap kube-system/coredns"];

export class ClusterModel {
  #clock = 0;

  constructor(settings, before) {
    const { cloud, cluster } = buildLiveState(settings, before);
    this.cloud = cloud;
    this.nodes = cluster.nodes;
    this.records = cluster.records;
    this.members = new Set(cluster.etcd.members.map(({ name }) => name));
    this.claims = new Map();
    this.objects = new Map(OBJECT_IDS.map((id) => [id, { id, state: "present" }]));
  }

  /** Sorts after every id of `buildLiveState`. */
  #createId = () => `9${String(++this.#clock).padStart(7, "0")}`;
  #findPort = (owner) => this.cloud.ports.find(({ name }) => name === `dev-${owner}`);
  #findFloatingIp = (owner) => this.cloud.floatingIps.find(({ tags }) => tags.includes(OWNER_TAG_PREFIX + owner));

  #isRunning(name) {
    const server = this.cloud.servers.find((one) => one.name === name);
    return server?.status === "ACTIVE" && this.cloud.ports.some(({ serverId }) => serverId === server.id);
  }

  #hasQuorum = () => [...this.members].filter((name) => this.#isRunning(name)).length > this.members.size / 2;

  #isServing = (name) =>
    this.#isRunning(name) &&
    this.nodes.has(name) &&
    !this.nodes.get(name).isCordoned &&
    !this.nodes.get(name).isLeaving;

  observe() {
    const ip = this.#findFloatingIp("api");
    const cloud = structuredClone({ ...this.cloud, apiAddress: ip?.portId ? ip.address : undefined });
    const isApiReachable = cloud.apiAddress && cloud.rules.some(({ group }) => group === "control-plane");
    if (!isApiReachable || !this.#hasQuorum()) return { cloud, cluster: UNREACHABLE };
    const nodes = [...this.nodes].map(([name, node]) => [
      name,
      { ...node, ready: this.#isRunning(name) ? "True" : "Unknown" },
    ]);
    const cluster = {
      ...buildCluster(cloud.servers.filter(({ name }) => this.nodes.has(name))),
      nodes: new Map(nodes),
      records: new Map(this.records),
      claims: this.claims,
      objects: structuredClone(this.objects),
      etcd: { members: [...this.members].map((name) => ({ id: name, name, isLearner: false })) },
    };
    return { cloud, cluster };
  }

  #createPlan = (spec, changes = {}) =>
    makePlan({
      spec,
      clusterId: "c1",
      secret: "secret",
      generateSuffix: this.#createId,
      ...this.observe(),
      ...changes,
    });

  preview = (spec) => this.#createPlan(spec);

  #deleteServer({ id }) {
    this.cloud.servers = this.cloud.servers.filter((server) => server.id !== id);
    for (const port of this.cloud.ports) if (port.serverId === id) port.serverId = "";
  }

  #deletePort(owner) {
    const port = this.#findPort(owner);
    this.cloud.ports = this.cloud.ports.filter((other) => other !== port);
    for (const ip of this.cloud.floatingIps) if (ip.portId === port?.id) ip.portId = null;
  }

  /** For the steps that change neither the settings nor a run. */
  injectFault({ type, nodeId, owner, index }) {
    const { cloud } = this;
    const server = findServer(this, nodeId);
    const canReachApi = this.observe().cluster.reachable;
    if (type === "deleteServer" && server) this.#deleteServer(server);
    if (type === "stopServer" && server) server.status = "SHUTOFF";
    if (type === "deletePort" || type === "deleteVirtualPort") this.#deletePort(nodeId ?? owner);
    if (type === "deleteFloatingIp")
      cloud.floatingIps = cloud.floatingIps.filter((ip) => ip !== this.#findFloatingIp(owner));
    if (type === "deleteRule") cloud.rules.splice(index % cloud.rules.length, 1);
    if (type === "deleteNode" && canReachApi) this.nodes.delete(server?.name);
    if (type === "deleteObject" && canReachApi)
      this.objects.get(OBJECT_IDS[index % OBJECT_IDS.length]).state = "missing";
  }

  #createPort(owner, tags, address = `10.0.0.${20 + this.#clock}`) {
    const created = this.#createId();
    this.cloud.ports.push({
      id: `port-${created}`,
      name: `dev-${owner}`,
      address,
      created,
      serverId: "",
      tags: [...tags],
    });
  }

  /** The engine recreates only what the plan gives a new generation. */
  *#applyNetwork(spec, { network }) {
    const isNew = (tags) => tags.includes(`generation:${network.generation}`);
    for (const [owner, address] of [
      ["api", "10.0.0.2"],
      ["ingress", "10.0.0.8"],
    ]) {
      if (isNew(network.portTags.get(owner))) yield this.#createPort(owner, network.portTags.get(owner), address);
      if (isNew(network.floatingIpTags.get(owner))) {
        const tags = [...network.floatingIpTags.get(owner), OWNER_TAG_PREFIX + owner];
        this.cloud.floatingIps.push({ id: this.#createId(), address: `203.0.113.${this.#clock}`, tags });
      }
      this.#findFloatingIp(owner).portId = this.#findPort(owner).id;
      yield;
    }
    this.cloud.rules.push(...listRules(spec).filter(({ name }) => network.missingRules.has(name)));
  }

  *#decommission({ id, name }) {
    const exists = this.cloud.servers.some((server) => server.id === id);
    expect(exists && this.claims.has(id), `${name} is deleted with a bound volume`).toBe(false);
    const node = this.nodes.get(name) ?? {};
    yield Object.assign(node, { isCordoned: true, isDraining: true });
    if (this.members.has(name)) {
      yield Object.assign(node, { isLeaving: true });
      yield this.members.delete(name);
    }
    this.nodes.delete(name);
    yield this.records.delete(id);
    yield this.#deleteServer({ id });
    expect(this.#hasQuorum(), `etcd has lost its quorum with ${name}`).toBe(true);
  }

  *#applyNode(node, plan) {
    const { nodeSpec, name, current, imageId, flavorId, stackMetadata } = node;
    if (current && createsServer(node)) {
      const pool = [...plan.nodes.values()].filter((other) => other.nodeSpec.pool === nodeSpec.pool && other !== node);
      const unavailable = pool.filter((other) => !this.#isServing(findServer(this, other.nodeSpec.id)?.name));
      if (isRolled(node) && this.#isServing(current.name))
        expect(unavailable, `${current.name} is drained beside them`).toEqual([]);
      yield* this.#decommission(current);
    }
    if (createsServer(node)) {
      const created = this.#createId();
      const server = {
        id: `server-${created}`,
        name,
        status: "ACTIVE",
        created,
        imageId,
        flavorId,
        metadata: { ...stackMetadata },
      };
      this.cloud.servers.push(server);
      this.#findPort(nodeSpec.id).serverId = server.id;
      yield;
    }
    const server = findServer(this, nodeSpec.id);
    if (server.metadata[METADATA_KEYS.state] === "ready") return;
    expect(this.#isRunning(name) && !server.hasBooted === !this.nodes.has(name), `${name} is waited for in vain`).toBe(
      true,
    );
    yield this.records.set(server.id, name);
    this.nodes.set(name, buildNode(server));
    if (isControlPlane(server)) this.members.add(name);
    yield Object.assign(server, { hasBooted: true });
    server.metadata[METADATA_KEYS.state] = "ready";
  }

  /** Yields after each operation, where the run may be interrupted. It throws if the plan is rejected. */
  *up(spec) {
    const { cloud } = this.observe();
    let plan = this.#createPlan(spec);
    yield* this.#applyNetwork(spec, plan);
    if (plan.isProvisional) plan = this.#createPlan(spec, { cloud, provisional: plan });
    expect(plan.cluster.reachable).toBe(true);
    const api = this.#findPort("api");
    if (!api.tags.includes(INITIALIZED_TAG)) api.tags.push(INITIALIZED_TAG);
    for (const server of plan.lostServers) yield* this.#decommission(server);
    for (const node of plan.nodes.values()) {
      if (node.portTags.includes(`generation:${plan.network.generation}`))
        this.#createPort(node.nodeSpec.id, node.portTags, node.address);
      const retainedNode = createsServer(node) ? undefined : this.nodes.get(node.name);
      if (retainedNode?.isDraining) Object.assign(retainedNode, { isCordoned: false, isDraining: false });
    }
    for (const { id, state } of plan.cluster.objects.values())
      if (state === "missing") this.objects.get(id).state = "present";
    const [pending, done] = [new Set(plan.nodes.values()), new Set()];
    while (pending.size > 0) {
      const node = pending.values().find(({ after }) => after.every((id) => done.has(id)));
      yield* this.#applyNode(node, plan);
      pending.delete(node);
      done.add(node.nodeSpec.id);
    }
    for (const server of plan.removed) yield* this.#decommission(server);
    const isDesired = ({ name }) => !/-\d+$/.test(name) || plan.nodes.has(name.slice("dev-".length));
    this.cloud.ports = this.cloud.ports.filter(isDesired);
  }
}
