import * as pulumi from "@pulumi/pulumi";
import { getPrivateApiEndpoint } from "../../cloud-init/kubeadm.ts";
import { API_VIP_NAME } from "../../model/vips.ts";
import type { ControlPlaneSecrets } from "../../pki/control-plane-files.ts";
import { API_SERVER_FILES_DIRECTORY } from "../../spec/control-plane.ts";
import { getNodeCertificateSeconds } from "../../spec/schema.ts";
import type { NodeContext } from "./context.ts";

export function getControlPlaneSecrets({ spec, keys, network }: NodeContext): pulumi.Output<ControlPlaneSecrets> {
  const files = Object.entries(spec.controlPlane.apiServer.files);
  return pulumi.all([keys.keyring, network.getVip(API_VIP_NAME).fixedAddress]).apply(([keyring, apiAddress]) => ({
    keyring,
    clusterName: spec.name,
    server: `https://${getPrivateApiEndpoint({ spec, apiAddress })}`,
    // They are issued before the node's other certificates, and renewed with those.
    lifetimeSeconds: getNodeCertificateSeconds(spec) + spec.waitTimeoutSeconds,
    files: Object.fromEntries(files.map(([name, text]) => [`${API_SERVER_FILES_DIRECTORY}/${name}`, text])),
  }));
}
