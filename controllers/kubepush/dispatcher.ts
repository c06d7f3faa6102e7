/** Runs on a control plane. Assigns each Push to its pod's node, and fails those that no agent will finish. */
import type { Pod, Secret } from "kubernetes-types/core/v1.js";
import { ignoreStatus } from "../../components/clients/http/request.ts";
import { getNamespacedName, type KubeObject } from "../../components/clients/kubernetes/client.ts";
import {
  AUTHOR_POLICY,
  buildFinalStatus,
  getPushPath,
  isFinished,
  PermanentPushError,
  PUSHES_PATH,
  type Push,
  type PushStatus,
} from "../../components/contracts/kubepush.ts";
import { parseReference } from "../../components/util/image-reference.ts";
import { Controller, requireEnv } from "../runtime.ts";
import { encryptCredentials, findRegistryCredentials } from "./credentials.ts";
import { assignPush, checkAdmitted, checkTimeouts, getPolicyEnforcementTime } from "./validation.ts";

export function runDispatcher(): Promise<never> {
  const timeoutSeconds = Number(requireEnv("TIMEOUT_SECONDS"));
  const controller = new Controller();
  const { kube } = controller;
  const pushes = controller.watch<Push>(PUSHES_PATH);
  const [policies, bindings] = ["validatingadmissionpolicies", "validatingadmissionpolicybindings"].map((kind) =>
    controller.watch<KubeObject>(`/apis/admissionregistration.k8s.io/v1/${kind}`, {
      fieldSelector: `metadata.name=${AUTHOR_POLICY}`,
    }),
  );

  const readNamespacedObject = <T>({ metadata }: Push, kind: string, name: string): Promise<T | undefined> =>
    kube.get<T>(`/api/v1/namespaces/${metadata.namespace}/${kind}/${name}`);

  async function readSecret(push: Push, name: string): Promise<Secret> {
    const secret = await readNamespacedObject<Secret>(push, "secrets", name);
    if (!secret) throw new PermanentPushError(`Secret ${name} does not exist in namespace ${push.metadata.namespace}.`);
    return secret;
  }

  async function computeNextStatus(push: Push, enforcedSince: number): Promise<PushStatus | undefined> {
    const { spec, status = {} } = push;
    checkTimeouts(push, Date.now(), timeoutSeconds);
    if (!status.node) {
      checkAdmitted(push, enforcedSince);
      return assignPush(push, await readNamespacedObject<Pod>(push, "pods", spec.pod));
    }
    if (!spec.pushSecrets?.length || !status.agentKey || status.sealedLogin) return undefined;
    checkAdmitted(push, enforcedSince);
    const secrets = await Promise.all(spec.pushSecrets.map(({ name }) => readSecret(push, name)));
    return {
      sealedLogin: encryptCredentials(findRegistryCredentials(secrets, parseReference(spec.image)), status.agentKey),
    };
  }

  async function reconcilePush(push: Push, enforcedSince: number): Promise<void> {
    const status = await computeNextStatus(push, enforcedSince).catch((error) => {
      if (error instanceof PermanentPushError) return buildFinalStatus("Failed", error.message);
      throw error;
    });
    if (!status) return;
    // After a conflict, the conflicting change triggers another reconcile.
    const metadata = { resourceVersion: push.metadata.resourceVersion };
    await kube.patch(`${getPushPath(push)}/status`, { metadata, status }).catch(ignoreStatus(404, 409));
    if (status.message) console.log(`${getNamespacedName(push)}: ${status.message}`);
  }

  return controller.run(async () => {
    const enforcedSince = getPolicyEnforcementTime(
      policies?.items.get(AUTHOR_POLICY),
      bindings?.items.get(AUTHOR_POLICY),
    );
    // Failing readiness makes `pulumi up` wait, so that a Push created right after it is accepted.
    if (Date.now() < enforcedSince) throw new Error("Waiting for the admission policy to take effect");
    const unfinished = pushes.values().filter((push) => !isFinished(push));
    const results = await Promise.allSettled(unfinished.map((push) => reconcilePush(push, enforcedSince)));
    for (const result of results) if (result.status === "rejected") throw result.reason;
  });
}
