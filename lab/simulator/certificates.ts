/** Requests a kubelet's client and serving certificates through CSRs, as a real kubelet does. */
import "reflect-metadata";
import { KeyObject } from "node:crypto";
import * as x509 from "@peculiar/x509";
import type { CertificateSigningRequest } from "kubernetes-types/certificates/v1.js";
import pRetry from "p-retry";
import { getObjectName, type Kubernetes } from "../../components/clients/kubernetes/client.ts";
import type { KeyPair } from "../../components/pki/certificates.ts";
import type { SimulatedServer } from "./server.ts";

const CSRS_PATH = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const SIGNERS = { client: "kube-apiserver-client-kubelet", server: "kubelet-serving" };

/** Retries `call` for as long as the server exists. */
export const retryWhileServerExists = <T>({ exists }: SimulatedServer, call: () => Promise<T>): Promise<T> =>
  pRetry(call, { retries: Number.POSITIVE_INFINITY, minTimeout: 500, maxTimeout: 3000, shouldRetry: exists });

export async function requestCertificate(
  kube: Kubernetes,
  server: SimulatedServer,
  usage: keyof typeof SIGNERS,
): Promise<KeyPair> {
  const keys = await crypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const names = new x509.SubjectAlternativeNameExtension([
    { type: "dns", value: server.name },
    { type: "ip", value: server.address },
  ]);
  const request = await x509.Pkcs10CertificateRequestGenerator.create({
    name: [{ O: ["system:nodes"] }, { CN: [`system:node:${server.name}`] }],
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: usage === "server" ? [names] : [],
  });
  const spec = {
    request: btoa(request.toString("pem")),
    signerName: `kubernetes.io/${SIGNERS[usage]}`,
    usages: ["digital signature", `${usage} auth`],
  };
  const created = await retryWhileServerExists(server, () =>
    kube.call<CertificateSigningRequest>("POST", CSRS_PATH, { metadata: { generateName: "csr-" }, spec }),
  );
  const cert = await retryWhileServerExists(server, async () => {
    const issued = (await kube.get<CertificateSigningRequest>(`${CSRS_PATH}/${getObjectName(created)}`))?.status
      ?.certificate;
    if (!issued) throw new Error("no certificate was issued");
    return atob(issued);
  });
  return { cert, key: KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString() };
}
