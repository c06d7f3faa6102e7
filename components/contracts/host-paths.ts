/** Paths on running nodes. */

export const HOST_PKI_DIRECTORY = "/etc/kubernetes/pki";
export const ENCRYPTION_FILE = `${HOST_PKI_DIRECTORY}/encryption.yaml`;
/** The active CA alone. The controller manager takes no bundle to sign with. */
export const SIGNING_CA_FILE = `${HOST_PKI_DIRECTORY}/signing-ca.crt`;

export const HOST_CONFIG_DIRECTORY = "/etc/openstack-k8s";
export const HOST_LIB_DIRECTORY = "/usr/local/lib/openstack-k8s";
export const HOST_STATE_DIRECTORY = "/var/lib/openstack-k8s";
