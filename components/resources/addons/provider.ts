import * as kubernetes from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { API_SERVER_NAME } from "../../clients/kubernetes/client.ts";
import { getStackUserName } from "../../contracts/identifiers.ts";
import { renderKubeconfig } from "../../pki/kubeconfig.ts";
import type { AddonContext } from "./addon.ts";

export interface ProviderSource extends Pick<AddonContext, "spec" | "pki" | "access"> {
  /** Until this exists the kubeconfig is unknown, so that a first preview makes no API request. */
  readonly after: pulumi.CustomResource;
}

export function createKubernetesProvider(
  name: string,
  source: Promise<ProviderSource>,
  args: kubernetes.ProviderArgs,
  parent: pulumi.Resource,
): kubernetes.Provider {
  const config = source.then(({ spec, pki, access, after }) =>
    pulumi
      .all([access, pki.id, after.id])
      .apply(([known, id]) => renderKubeconfig(spec.name, known, getStackUserName(id), API_SERVER_NAME)),
  );
  const dependsOn = source.then(({ after }) => [after]);
  return new kubernetes.Provider(
    name,
    {
      kubeconfig: pulumi.output(config),
      // Otherwise the provider would read this from the operator's environment.
      context: source.then(({ spec }) => spec.name),
      clusterIdentifier: pulumi.output(source.then(({ pki }) => pki.id)),
      enableConfigMapMutable: true,
      enableSecretMutable: true,
      ...args,
    },
    { parent, dependsOn },
  );
}
