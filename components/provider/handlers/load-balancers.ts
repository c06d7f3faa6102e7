/** Handles the resources that a cloud addon creates outside the stack's state: load balancers and volumes. */
import * as pulumi from "@pulumi/pulumi";
import type { Service } from "kubernetes-types/core/v1.js";
import { CloudAddonResources, describeVolume } from "../../addons/cloud/cleanup.ts";
import { hasStatus } from "../../clients/http/request.ts";
import { getNamespacedName, type KubeAccess, Kubernetes } from "../../clients/kubernetes/client.ts";
import { OpenStack } from "../../clients/openstack/client.ts";
import { type AuthOptions, login } from "../../clients/openstack/keystone.ts";
import { NonRetryableError, waitUntil } from "../../clients/polling.ts";
import { SYSTEM_NAMESPACE, SYSTEM_PATH } from "../../contracts/kubernetes.ts";
import { getCurrentAccess } from "../session.ts";
// Connects the log to the engine.
import "../progress.ts";

export interface CloudCleanupProps {
  readonly clusterId: string;
  readonly addon: "cloudController" | "cinderCsi";
  /**
   * A clean-up is created before its addon and deleted after it. A guard is deleted before it, and only when the addon
   * is disabled: `destroy` skips it.
   */
  readonly duty: "clean-up" | "guard";
  /** The addon's own credential. A deletion has no other. */
  readonly login: AuthOptions;
  readonly access: KubeAccess;
  /** The name of the addon's Deployment. */
  readonly workload: string;
  readonly timeoutSeconds: number;
}

const KEEP_FLOATING_IP_ANNOTATION = "loadbalancer.openstack.org/keep-floatingip";

const formatList = (title: string, lines: readonly string[]): string => [title, ...lines].join("\n  ");

const createAddonClient = async (props: CloudCleanupProps): Promise<CloudAddonResources> =>
  new CloudAddonResources(new OpenStack(await login(props.login)), props.clusterId);

/** Validates the credential before any pod receives it. */
export async function update(_: CloudCleanupProps, props: CloudCleanupProps): Promise<undefined> {
  if (props.duty === "guard") return;
  try {
    const addonResources = await createAddonClient(props);
    await (props.addon === "cloudController" ? addonResources.listLoadBalancers() : addonResources.listVolumes());
  } catch (error) {
    const hints = [
      hasStatus(error, 401, 404) && "Check addons.cloudCredential's id and secret, or else change its rotation.",
      hasStatus(error, 403) && "The credential lacks a role. Most clouds want member, reader and load-balancer_member.",
    ];
    throw new Error(
      [`addons.${props.addon} cannot work: ${(error as Error).message}`, ...hints].filter(Boolean).join(" "),
    );
  }
}

export async function create(props: CloudCleanupProps): Promise<{ id: string }> {
  await update(props, props);
  return { id: props.clusterId };
}

/** Returns the Services whose floating IPs are to be retained, or none if the cluster is unreachable. */
async function stopController(props: CloudCleanupProps): Promise<Set<string>> {
  const [{ workload }, kube] = [props, new Kubernetes(getCurrentAccess(props))];
  const retainedServices = new Set<string>();
  try {
    for (const service of await kube.list<Service>("/api/v1/services")) {
      if (service.metadata?.annotations?.[KEEP_FLOATING_IP_ANNOTATION] === "true")
        retainedServices.add(getNamespacedName(service));
    }
    await kube.delete(`/apis/apps/v1/namespaces/${SYSTEM_NAMESPACE}/deployments/${workload}`);
    await waitUntil({ seconds: 30, subject: "the cloud controller to stop", intervalMs: 1000 }, async () => {
      const pods = await kube.list(`${SYSTEM_PATH}/pods`, { labelSelector: `k8s-app=${workload}` });
      return pods.length > 0 ? "it still has pods" : undefined;
    });
  } catch (error) {
    // If it keeps running, it still creates no second load balancer for a Service: it looks up the first by id.
    await pulumi.log.info(`Could not stop the cloud controller (${(error as Error).message}). Going on without that.`);
  }
  return retainedServices;
}

async function deleteServiceLoadBalancers(
  addonResources: CloudAddonResources,
  props: CloudCleanupProps,
): Promise<void> {
  const retainedServices = await stopController(props);
  const services = new Set<string>();
  await waitUntil(
    { seconds: props.timeoutSeconds, subject: "the Services' load balancers to be deleted", intervalMs: 1000 },
    async () => {
      const remaining = await addonResources.removeLoadBalancers(retainedServices).catch((error: Error) => {
        throw hasStatus(error, 401, 403) ? new NonRetryableError(error.message) : error;
      });
      for (const service of remaining.flatMap((loadBalancer) => addonResources.listServices(loadBalancer)))
        services.add(service);
      if (remaining.length > 0)
        return remaining.map(({ id, provisioning_status: status }) => `${id} is ${status}`).join(", ");
      return addonResources.removeSecurityGroups().then(() => undefined);
    },
  );
  if (services.size > 0)
    await pulumi.log.info(formatList("Removed the load balancers of these Services:", [...services]));
  const retained = (await addonResources.listFloatingIps()).map((ip) => `${ip.floating_ip_address}  ${ip.service}`);
  const title = "These floating IPs of Services are kept. Delete each with `openstack floating ip delete ADDRESS`:";
  if (retained.length > 0) await pulumi.log.warn(formatList(title, retained));
}

async function logRetainedVolumes(addonResources: CloudAddonResources): Promise<void> {
  const retained = (await addonResources.listVolumes()).map(describeVolume);
  const title = "These volumes of claims are kept, with their data. Delete each with `openstack volume delete ID`:";
  if (retained.length > 0) await pulumi.log.warn(formatList(title, retained));
}

async function verifyNotInUse(addonResources: CloudAddonResources, { addon }: CloudCleanupProps): Promise<void> {
  const [users, hint] =
    addon === "cloudController"
      ? [
          (await addonResources.listLoadBalancers()).flatMap((loadBalancer) =>
            addonResources.listServices(loadBalancer),
          ),
          "Delete these Services, or change their type",
        ]
      : [
          (await addonResources.listVolumes()).filter(({ attachments }) => attachments.length > 0).map(describeVolume),
          "Stop the pods that use these volumes",
        ];
  if (users.length === 0) return;
  throw new Error(
    formatList(`addons.${addon} is in use, and so still runs. ${hint}, then run \`pulumi up\` again:`, users),
  );
}

export async function remove(props: CloudCleanupProps): Promise<void> {
  const { addon, duty, clusterId } = props;
  const addonResources = await createAddonClient(props).catch((error: Error) => {
    // Keystone returns 404 for a credential that was deleted.
    if (!hasStatus(error, 401, 404)) throw error;
  });
  if (addonResources && duty === "guard") return verifyNotInUse(addonResources, props);
  if (addonResources)
    return addon === "cloudController"
      ? deleteServiceLoadBalancers(addonResources, props)
      : logRetainedVolumes(addonResources);
  if (duty === "guard") return;
  const hint =
    addon === "cloudController"
      ? `Delete the load balancers and floating IPs with ${clusterId} in their descriptions; the subnet cannot go before them.`
      : `Its volumes are kept. They have ${clusterId} in their properties.`;
  await pulumi.log.warn(`Keystone no longer takes the credential of addons.${addon}. ${hint}`);
}
