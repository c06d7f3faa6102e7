import type { Service } from "kubernetes-types/core/v1.js";
import { ignoreStatus } from "../../clients/http/request.ts";
import { getObjectName, type KubeObject, type Kubernetes } from "../../clients/kubernetes/client.ts";
import {
  ASSIGNED_CONDITION,
  CLAIM_LABEL,
  getServicePath,
  TRAFFIC_API_GROUP,
  TRAFFIC_API_PATH,
} from "../../contracts/traffic.ts";

export const POOL_CRD_NAME = `loadbalancers.${TRAFFIC_API_GROUP}`;

/**
 * Reverts what the pool's controller wrote outside its namespace, once the controller is deleted. A Service that kept
 * its status would make kube-proxy intercept traffic to a floating IP that now has another owner.
 */
export async function cleanUpPool(kube: Kubernetes): Promise<void> {
  for (const service of await kube.list<Service>("/api/v1/services")) {
    const conditions = service.status?.conditions?.filter(({ type }) => type !== ASSIGNED_CONDITION);
    if (conditions?.length === service.status?.conditions?.length) continue;
    await kube.patch(`${getServicePath(service)}/status`, { status: { conditions, loadBalancer: { ingress: null } } });
  }
  const condition = {
    type: "Bound",
    status: "False",
    reason: "AddonOff",
    message: "The stack's addons.loadBalancers is off.",
    lastTransitionTime: new Date().toISOString(),
  };
  for (const claim of (await kube
    .list<KubeObject>(`${TRAFFIC_API_PATH}/loadbalancerclaims`)
    .catch(ignoreStatus(404))) ?? []) {
    const path = `${TRAFFIC_API_PATH}/namespaces/${claim.metadata?.namespace}/loadbalancerclaims/${getObjectName(claim)}/status`;
    await kube.call(
      "PATCH",
      path,
      [{ op: "add", path: "/status", value: { phase: "Pending", conditions: [condition] } }],
      "application/json-patch+json",
    );
  }
  await kube.delete(`/apis/networking.k8s.io/v1/ingressclasses?labelSelector=${CLAIM_LABEL}`);
  await kube.delete(`${TRAFFIC_API_PATH}/loadbalancers`);
}
