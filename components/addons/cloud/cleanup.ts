/** Finds and deletes the resources that the cloud addons created, by upstream's names and descriptions. */
import { ignoreStatus } from "../../clients/http/request.ts";
import type { OpenStack } from "../../clients/openstack/client.ts";

export interface OctaviaLoadBalancer {
  readonly id: string;
  readonly name: string;
  readonly provisioning_status: string;
  readonly vip_port_id: string;
  readonly tags?: readonly string[];
}

interface NamedResource {
  readonly id: string;
  readonly name: string;
  readonly description: string;
}

export interface FloatingIp {
  readonly id: string;
  readonly floating_ip_address: string;
  readonly port_id: string | null;
  readonly description: string;
}

export interface Volume {
  readonly id: string;
  readonly size: number;
  readonly attachments: readonly unknown[];
  readonly metadata?: Readonly<Record<string, string>>;
}

const LOAD_BALANCERS_PATH = "/lbaas/loadbalancers";
const isBusy = ({ provisioning_status: status }: OctaviaLoadBalancer): boolean => status.startsWith("PENDING");

/** The cloud resources that one cluster's addons created. The cluster ID is their `--cluster-name` and `--cluster`. */
export class CloudAddonResources {
  readonly #cloud: OpenStack;
  readonly #clusterId: string;
  /** The prefix of a load balancer's name, and of the tag of each Service that uses it. `NAMESPACE_NAME` follows. */
  readonly #prefix: string;
  readonly #project: Record<string, string>;

  constructor(cloud: OpenStack, clusterId: string) {
    this.#cloud = cloud;
    this.#clusterId = clusterId;
    this.#prefix = `kube_service_${clusterId}_`;
    this.#project = { project_id: cloud.access.projectId };
  }

  #isOwned = (name: string): boolean => name.startsWith(this.#prefix);

  /** `NAMESPACE/NAME` of the cluster's Services that a load balancer serves. */
  listServices({ name, tags = [] }: OctaviaLoadBalancer): string[] {
    const ownedNames = [...new Set([name, ...tags])].filter(this.#isOwned);
    return ownedNames.map((ownedName) => ownedName.slice(this.#prefix.length).replace("_", "/"));
  }

  /** The load balancers that the controller created, and shared ones that it added listeners to. */
  async listLoadBalancers(): Promise<OctaviaLoadBalancer[]> {
    const all = await this.#cloud.list<OctaviaLoadBalancer>(
      "loadBalancer",
      LOAD_BALANCERS_PATH,
      "loadbalancers",
      this.#project,
    );
    return all.filter((item) => item.provisioning_status !== "DELETED" && this.listServices(item).length > 0);
  }

  /** Each floating IP, with the Service that it was created for. */
  async listFloatingIps(): Promise<(FloatingIp & { service: string })[]> {
    const all = await this.#cloud.list<FloatingIp>("network", "/floatingips", "floatingips", this.#project);
    return all.flatMap((ip) => {
      const match = /^Floating IP for Kubernetes external service (\S+) from cluster (\S+)$/.exec(ip.description);
      return match?.[1] && match[2] === this.#clusterId ? { ...ip, service: match[1] } : [];
    });
  }

  async listVolumes(): Promise<Volume[]> {
    const all = await this.#cloud.list<Volume>("volume", "/volumes/detail", "volumes");
    return all.filter(({ metadata }) => metadata?.["cinder.csi.openstack.org/cluster"] === this.#clusterId);
  }

  /**
   * Starts every deletion that can start now, and returns the load balancers that need another call. A floating IP is
   * deleted before its load balancer, so one with no load balancer was always retained deliberately.
   */
  async removeLoadBalancers(retainedIpServices: ReadonlySet<string>): Promise<OctaviaLoadBalancer[]> {
    const [loadBalancers, ips] = await Promise.all([this.listLoadBalancers(), this.listFloatingIps()]);
    for (const loadBalancer of loadBalancers.filter((item) => !isBusy(item))) {
      if (!this.#isOwned(loadBalancer.name)) {
        await this.#detachFromShared(loadBalancer).catch(ignoreStatus(404, 409));
        continue;
      }
      const ipsToDelete = ips.filter(
        (ip) => ip.port_id === loadBalancer.vip_port_id && !retainedIpServices.has(ip.service),
      );
      for (const { id } of ipsToDelete)
        await this.#cloud.call("network", "DELETE", `/floatingips/${id}`).catch(ignoreStatus(404));
      await this.#cloud
        .call("loadBalancer", "DELETE", `${LOAD_BALANCERS_PATH}/${loadBalancer.id}?cascade=true`)
        .catch(ignoreStatus(404, 409));
    }
    return loadBalancers;
  }

  /** Removes one of the cluster's pools or listeners from a shared load balancer, which is then busy. Tags are last. */
  async #detachFromShared({ id, tags = [] }: OctaviaLoadBalancer): Promise<unknown> {
    for (const kind of ["pools", "listeners"]) {
      const children = await this.#cloud.list<NamedResource>("loadBalancer", `/lbaas/${kind}`, kind, {
        loadbalancer_id: id,
      });
      const part = children.find(({ name }) => this.#isOwned(name.replace(/^(pool|listener)_\d+_/, "")));
      if (part) return this.#cloud.call("loadBalancer", "DELETE", `/lbaas/${kind}/${part.id}`);
    }
    const loadbalancer = { tags: tags.filter((tag) => !this.#isOwned(tag)) };
    return this.#cloud.call("loadBalancer", "PUT", `${LOAD_BALANCERS_PATH}/${id}`, { loadbalancer });
  }

  /** Detaches each security group from the nodes' ports first. */
  async removeSecurityGroups(): Promise<void> {
    const all = await this.#cloud.list<NamedResource>("network", "/security-groups", "security_groups", this.#project);
    const descriptionSuffix = ` Service LoadBalancer in cluster ${this.#clusterId}`;
    for (const { id } of all.filter(
      ({ name, description }) => name.startsWith("lb-sg-") && description.endsWith(descriptionSuffix),
    )) {
      type Port = { id: string; security_groups: string[] };
      const ports = await this.#cloud.list<Port>("network", "/ports", "ports", { security_groups: id });
      for (const { id: portId, security_groups: groups } of ports.filter((item) => item.security_groups.includes(id))) {
        const port = { security_groups: groups.filter((group) => group !== id) };
        await this.#cloud.call("network", "PUT", `/ports/${portId}`, { port }).catch(ignoreStatus(404));
      }
      await this.#cloud.call("network", "DELETE", `/security-groups/${id}`).catch(ignoreStatus(404));
    }
  }
}

export function describeVolume({ id, size, metadata = {} }: Volume): string {
  const claim = ["namespace", "name"].flatMap((part) => metadata[`csi.storage.k8s.io/pvc/${part}`] ?? []).join("/");
  return `${id}  ${size} GiB  ${claim}`.trim();
}
