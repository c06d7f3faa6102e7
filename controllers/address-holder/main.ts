import { execFileSync } from "node:child_process";
import { networkInterfaces } from "node:os";
import type { ConfigMap, Node, Service } from "kubernetes-types/core/v1.js";
import type { EndpointSlice } from "kubernetes-types/discovery/v1.js";
import { ignoreStatus } from "../../components/clients/http/request.ts";
import { getObjectName } from "../../components/clients/kubernetes/client.ts";
import { SYSTEM_PATH } from "../../components/contracts/kubernetes.ts";
import {
  buildIngressStatus,
  getServicePath,
  hasIngressAddress,
  VIP_MANAGER_NAME,
  type VrrpAddress,
} from "../../components/contracts/traffic.ts";
import { Controller, requireEnv } from "../runtime.ts";
import { renderVipConfig, type VrrpLink } from "./config.ts";
import { findVipService, listEligibleNodes } from "./eligibility.ts";
import { Keepalived } from "./keepalived.ts";

const NODE_NAME = requireEnv("NODE_NAME");

const controller = new Controller();
const configMaps = controller.watch<ConfigMap>(`${SYSTEM_PATH}/configmaps`, {
  fieldSelector: `metadata.name=${VIP_MANAGER_NAME}`,
});
const nodes = controller.watch<Node>("/api/v1/nodes", { labelSelector: requireEnv("PEERS") });
const services = controller.watch<Service>("/api/v1/services", { fieldSelector: "spec.type=LoadBalancer" });
const slices = controller.watch<EndpointSlice>("/apis/discovery.k8s.io/v1/endpointslices", {
  labelSelector: "!service.kubernetes.io/headless",
});

const keepalivedByVip = new Map<string, Keepalived>();
let terminating = false;

const getInternalIp = ({ status }: Node): string | undefined =>
  status?.addresses?.find(({ type }) => type === "InternalIP")?.address;

const findDeviceByAddress = (address: string | undefined): string | undefined =>
  Object.entries(networkInterfaces()).find(([, all]) => all?.some((it) => it.address === address))?.[0];

function getVrrpLink(): VrrpLink {
  const localNode = nodes.items.get(NODE_NAME);
  const ownAddress = localNode && getInternalIp(localNode);
  const device = findDeviceByAddress(ownAddress);
  if (!ownAddress || !device) throw new Error(`No interface has the address of the Node ${NODE_NAME}`);
  const peers = nodes
    .values()
    .flatMap((node) => (getObjectName(node) === NODE_NAME ? [] : (getInternalIp(node) ?? [])));
  return { device, ownAddress, peers };
}

function ensureKeepalived(address: VrrpAddress): void {
  const config = renderVipConfig(address, getVrrpLink());
  const current = keepalivedByVip.get(address.name);
  current?.configure(config);
  if (current) return;
  const onExit = (crashed: boolean): void => {
    keepalivedByVip.delete(address.name);
    if (crashed) void shutDown(1, [address]);
    controller.requestReconcile();
  };
  keepalivedByVip.set(address.name, new Keepalived(address.name, config, onExit));
}

/** A killed keepalived leaves its VIP on the interface, so this node and the new VRRP master would both respond. */
function deleteOrphanedVip({ fixed }: VrrpAddress): void {
  const device = findDeviceByAddress(fixed);
  if (device && device === getVrrpLink().device) execFileSync("ip", ["address", "del", `${fixed}/32`, "dev", device]);
}

const stopAllExcept = (names: readonly string[]): Promise<unknown> =>
  Promise.all(
    [...keepalivedByVip].filter(([name]) => !names.includes(name)).map(([, keepalived]) => keepalived.stop()),
  );

/** Only a reserved Service can lack its status here. Every VIP manager may write it; the first write wins. */
async function publishServiceStatus(address: VrrpAddress, service: Service | undefined): Promise<void> {
  if (!service || hasIngressAddress(service, address)) return;
  const metadata = { resourceVersion: service.metadata?.resourceVersion };
  await controller.kube
    .patch(`${getServicePath(service)}/status`, {
      metadata,
      status: { loadBalancer: { ingress: buildIngressStatus(address) } },
    })
    .catch(ignoreStatus(404, 409));
}

/** A keepalived crash exits the pod, so that the kubelet backs off and the stack can report the cause. */
async function shutDown(code: number, orphanedVips: readonly VrrpAddress[] = []): Promise<never> {
  terminating = true;
  for (const address of orphanedVips) deleteOrphanedVip(address);
  await stopAllExcept([]);
  process.exit(code);
}

process.on("SIGTERM", () => void shutDown(0));

void controller.run(async () => {
  if (terminating) return;
  const addresses: VrrpAddress[] = JSON.parse(configMaps.values()[0]?.data?.addresses ?? "[]");
  const vipServices = addresses.map((address) => ({ address, service: findVipService(address, services.values()) }));
  const desired = vipServices
    .filter(({ service }) => service && listEligibleNodes(service, slices.values(), nodes.values()).includes(NODE_NAME))
    .map(({ address }) => address);
  for (const address of addresses) if (!keepalivedByVip.has(address.name)) deleteOrphanedVip(address);
  for (const address of desired) ensureKeepalived(address);
  void stopAllExcept(desired.map(({ name }) => name));
  for (const { address, service } of vipServices) await publishServiceStatus(address, service);
});
