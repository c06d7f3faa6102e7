import { stringify } from "yaml";
import type { KubeAccess } from "../clients/kubernetes/client.ts";

const encodeBase64 = (text = ""): string => Buffer.from(text).toString("base64");

export function renderKubeconfig(
  name: string,
  { server, ca, cert, key }: KubeAccess,
  user = `${name}-admin`,
  serverName?: string,
): string {
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user } }],
    clusters: [
      { name, cluster: { server, "tls-server-name": serverName, "certificate-authority-data": encodeBase64(ca) } },
    ],
    users: [
      { name: user, user: { "client-certificate-data": encodeBase64(cert), "client-key-data": encodeBase64(key) } },
    ],
  };
  return stringify(config, { version: "1.1", lineWidth: 0 });
}
