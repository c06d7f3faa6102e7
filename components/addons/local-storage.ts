import type { Manifest } from "../manifests/builders.ts";
import { LOCAL_CLASS } from "../operations/local-volumes.ts";

/** The StorageClass of the minions' local volumes. The volumes are created and deleted with their servers. */
export const buildLocalStorageManifests = (): Manifest[] => [
  {
    apiVersion: "storage.k8s.io/v1",
    kind: "StorageClass",
    metadata: { name: LOCAL_CLASS },
    provisioner: "kubernetes.io/no-provisioner",
    volumeBindingMode: "WaitForFirstConsumer",
    reclaimPolicy: "Retain",
  },
];
