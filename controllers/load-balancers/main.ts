import type { Pod, Service } from "kubernetes-types/core/v1.js";
import { sendForJson } from "../../components/clients/http/request.ts";
import { getObjectName } from "../../components/clients/kubernetes/client.ts";
import {
  CLAIM_LABEL,
  hasIngressAddress,
  LOAD_BALANCER_NAMESPACE,
  TRAFFIC_API_GROUP,
  TRAFFIC_API_PATH,
} from "../../components/contracts/traffic.ts";
import { Controller, requireEnv } from "../runtime.ts";
import { allocateAddresses, LOAD_BALANCER_OBJECTS_PATH } from "./allocator.ts";
import { buildClaimManifests, getClaimClassName, getClaimObjectName } from "./claim-objects.ts";
import { type ClaimState, diffClaimStatus, getUnboundCondition } from "./claim-status.ts";
import { hasClaimLabel, OwnedCollection } from "./owned.ts";
import { runAllSequentially, updateStatus } from "./report.ts";
import { buildFalseCondition, type Claim, type ConditionState, type PoolSettings } from "./types.ts";

const PROBE_TIMEOUT_MS = 200;
const getCollectionPath = (group: string, plural: string): string =>
  `${group}/namespaces/${LOAD_BALANCER_NAMESPACE}/${plural}`;

const settings: PoolSettings = JSON.parse(requireEnv("POOL"));
const controller = new Controller();
const { kube } = controller;
const claims = controller.watch<Claim>(`${TRAFFIC_API_PATH}/loadbalancerclaims`);
const services = controller.watch<Service>("/api/v1/services", { fieldSelector: "spec.type=LoadBalancer" });
const loadBalancers = controller.watch(LOAD_BALANCER_OBJECTS_PATH);
const pods = controller.watch<Pod>(getCollectionPath("/api/v1", "pods"), { labelSelector: CLAIM_LABEL });
const INGRESS_CLASSES_PATH = "/apis/networking.k8s.io/v1/ingressclasses";
const ingressClasses = controller.watch(INGRESS_CLASSES_PATH);

function watchOwnedCollection(kind: string, collection: string): OwnedCollection {
  const informer = controller.watch(collection, { labelSelector: CLAIM_LABEL });
  return new OwnedCollection(kube, kind, collection, () => informer.values());
}

const ownedCollections = [
  new OwnedCollection(kube, "Service", getCollectionPath("/api/v1", "services"), () =>
    services.values().filter(({ metadata }) => metadata?.namespace === LOAD_BALANCER_NAMESPACE),
  ),
  new OwnedCollection(kube, "IngressClass", INGRESS_CLASSES_PATH, () => ingressClasses.values()),
  watchOwnedCollection("Deployment", getCollectionPath("/apis/apps/v1", "deployments")),
  watchOwnedCollection("PodDisruptionBudget", getCollectionPath("/apis/policy/v1", "poddisruptionbudgets")),
];

function getClaimState(claim: Claim): ClaimState {
  const name = getClaimObjectName(claim);
  const service = services.items.get(`${LOAD_BALANCER_NAMESPACE}/${name}`);
  const ingressClass = ingressClasses.items.get(getClaimClassName(claim));
  return {
    claim,
    service,
    address: service && settings.addresses.find((address) => hasIngressAddress(service, address)),
    pods: pods.values().filter(({ metadata }) => metadata?.labels?.[CLAIM_LABEL] === name),
    classTaken: ingressClass !== undefined && !hasClaimLabel(ingressClass),
  };
}

/**
 * Probing the Service's ports would prove nothing: kube-proxy short-circuits them on this node. Its health check
 * is served by the node that owns the VIP, and returns 200 once that node forwards to a ready pod.
 */
function probeAddress({ address, service }: ClaimState): Promise<boolean> {
  const url = `http://${address?.fixed}:${service?.spec?.healthCheckNodePort}/`;
  return sendForJson(url, { agent: false, signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) }).then(
    () => true,
    () => false,
  );
}

let probeTimer: NodeJS.Timeout | undefined;

async function evaluateBoundCondition(state: ClaimState): Promise<ConditionState> {
  const { claim, address } = state;
  const unboundCondition = getUnboundCondition(state);
  if (unboundCondition) return unboundCondition;
  const wasBound = claim.status?.phase === "Bound" && claim.status.address === address?.floating;
  if (wasBound || (await probeAddress(state))) {
    return {
      holds: true,
      reason: "Serving",
      message: `It serves the class ${getClaimClassName(claim)} at ${address?.floating}.`,
    };
  }
  clearTimeout(probeTimer);
  probeTimer = setTimeout(() => controller.requestReconcile(), PROBE_TIMEOUT_MS / 2);
  return buildFalseCondition("Starting", "Its address does not answer yet.");
}

async function updateClaimStatus(state: ClaimState): Promise<void> {
  const { claim } = state;
  const decision = await evaluateBoundCondition(state);
  await updateStatus(kube, claim, {
    apiVersion: `${TRAFFIC_API_GROUP}/v1`,
    kind: "LoadBalancerClaim",
    path: `${TRAFFIC_API_PATH}/namespaces/${claim.metadata?.namespace}/loadbalancerclaims/${getObjectName(claim)}`,
    type: "Bound",
    decision,
    changes: diffClaimStatus(state, decision),
  });
}

let lastAllocatedVersions: string | undefined;

/** Most reconciles are triggered by pod changes, and need not list the LoadBalancers from the API. */
async function allocateIfChanged(): Promise<void> {
  const versions = [...services.values(), ...loadBalancers.values()]
    .map(({ metadata }) => metadata?.resourceVersion)
    .join();
  if (versions === lastAllocatedVersions) return;
  await allocateAddresses(kube, settings, services.values());
  lastAllocatedVersions = versions;
}

void controller.run(async () => {
  const claimStates = claims.values().map(getClaimState);
  const desired = claimStates.flatMap(({ claim, address, classTaken }) =>
    classTaken ? [] : buildClaimManifests(claim, address?.floating, settings),
  );
  const jobs = [
    allocateIfChanged,
    ...ownedCollections.map((kind) => () => kind.sync(desired)),
    () => runAllSequentially(claimStates, updateClaimStatus),
  ];
  await runAllSequentially(jobs, (job) => job());
});
