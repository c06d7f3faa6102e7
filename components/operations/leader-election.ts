/** The leases of the controller manager and the scheduler, each of which is active on one control plane at a time. */
import type { Lease } from "kubernetes-types/coordination/v1.js";
import type { Kubernetes } from "../clients/kubernetes/client.ts";
import { waitBestEffort } from "../clients/polling.ts";
import { SYSTEM_NAMESPACE } from "../contracts/kubernetes.ts";

const LEASE_PATHS = ["kube-controller-manager", "kube-scheduler"].map(
  (name) => `/apis/coordination.k8s.io/v1/namespaces/${SYSTEM_NAMESPACE}/leases/${name}`,
);

/** Releases a removed node's leases, so that the other candidates need not wait for them to expire. */
export async function releaseLeases(kube: Kubernetes, node: string): Promise<void> {
  for (const path of LEASE_PATHS) {
    const lease = await kube.get<Lease>(path);
    if (!lease?.spec?.holderIdentity?.startsWith(`${node}_`)) continue;
    await kube.patch(path, {
      metadata: { resourceVersion: lease.metadata?.resourceVersion },
      spec: { holderIdentity: "" },
    });
  }
}

/**
 * Returns once both leases have been renewed. With no controller manager an evicted pod stays in its Service, and gets
 * traffic after it has terminated.
 */
export async function awaitLeaders(kube: Kubernetes): Promise<void> {
  await Promise.all(
    LEASE_PATHS.map((path) => {
      let previous: Lease["spec"];
      return waitBestEffort(45, async () => {
        const current = (await kube.get<Lease>(path))?.spec;
        const renewed =
          current?.holderIdentity &&
          current.holderIdentity === previous?.holderIdentity &&
          current.renewTime !== previous.renewTime;
        previous = current;
        return !current || renewed ? undefined : "no leader";
      });
    }),
  );
}
