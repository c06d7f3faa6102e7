/** One server's join credentials: its bootstrap token and, for a control plane, the encrypted PKI. */
import type { Secret } from "kubernetes-types/core/v1.js";
import type { Kubernetes } from "../clients/kubernetes/client.ts";
import { SYSTEM_NAMESPACE, SYSTEM_PATH } from "../contracts/kubernetes.ts";

/** A join renews the token while it polls, so an interrupted run leaves no token valid for longer than this. */
export const TOKEN_TTL_SECONDS = 180;
const RBAC_PATH = `/apis/rbac.authorization.k8s.io/v1/namespaces/${SYSTEM_NAMESPACE}`;

const getTokenId = (token: string): string => token.slice(0, token.indexOf("."));
const getJoinSecretName = (token: string): string => `control-plane-join-${getTokenId(token)}`;
const getTokenSecretName = (token: string): string => `bootstrap-token-${getTokenId(token)}`;

/** Uses the API server's clock, against which the expiration is validated. */
async function getTokenExpiration(kube: Kubernetes): Promise<string> {
  const { headers } = (await kube.stream("/version", {})).resume();
  return new Date(Date.parse(headers.date ?? "") + TOKEN_TTL_SECONDS * 1000).toISOString();
}

export async function createBootstrapToken(
  kube: Kubernetes,
  node: string,
  token: string,
  encryptedPki?: string,
): Promise<void> {
  const { metadata } = await kube.apply<Secret>(`${SYSTEM_PATH}/secrets`, {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: getTokenSecretName(token) },
    type: "bootstrap.kubernetes.io/token",
    stringData: {
      description: `Lets ${node} join`,
      "token-id": getTokenId(token),
      "token-secret": token.slice(token.indexOf(".") + 1),
      expiration: await getTokenExpiration(kube),
      "usage-bootstrap-authentication": "true",
      "usage-bootstrap-signing": "true",
      "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
    },
  });
  if (!encryptedPki) return;

  // These objects are garbage-collected with the token's Secret, also when the token expires.
  const name = getJoinSecretName(token);
  const ownedMetadata = {
    name,
    ownerReferences: [{ apiVersion: "v1", kind: "Secret", name: getTokenSecretName(token), uid: metadata?.uid ?? "" }],
  };
  const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: ownedMetadata };
  await Promise.all([
    kube.apply(`${SYSTEM_PATH}/secrets`, {
      apiVersion: "v1",
      kind: "Secret",
      metadata: ownedMetadata,
      stringData: { sealed: encryptedPki },
    }),
    kube.apply(`${RBAC_PATH}/roles`, {
      ...rbac,
      kind: "Role",
      rules: [{ apiGroups: [""], resources: ["secrets"], resourceNames: [name], verbs: ["get"] }],
    }),
    kube.apply(`${RBAC_PATH}/rolebindings`, {
      ...rbac,
      kind: "RoleBinding",
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name },
      subjects: [{ kind: "User", name: `system:bootstrap:${getTokenId(token)}` }],
    }),
  ]);
}

export const revokeBootstrapToken = (kube: Kubernetes, token: string): Promise<void> =>
  kube.delete(`${SYSTEM_PATH}/secrets/${getTokenSecretName(token)}`);
