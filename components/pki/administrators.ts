/** The identities of administrators. A certificate cannot be revoked, but its group's binding can. */
import type { Subject } from "./certificates.ts";

export const ADMIN_USER = "kubernetes-admin";
/** kubeadm binds it to cluster-admin, under the same name. The first rotation takes it out of that binding. */
export const KUBEADM_ADMIN_GROUP = "kubeadm:cluster-admins";
/** Of each control plane's admin.conf, with which kubeadm joins and renews certificates. */
export const CONTROL_PLANE_GROUP = "openstack-k8s:control-planes";

/** The id keeps a stack that restores another's backup from accepting that stack's revoked generations. */
export const getAdminGroup = (clusterId: string, generation: number): string =>
  `openstack-k8s:admins:${clusterId}:${generation}`;

export const getAdminSubject = (clusterId: string, generation: number): Subject => ({
  user: ADMIN_USER,
  groups: [...(generation === 0 ? [KUBEADM_ADMIN_GROUP] : []), getAdminGroup(clusterId, generation)],
});
