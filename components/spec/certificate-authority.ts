import { createPrivateKey, X509Certificate } from "node:crypto";
import type { CrossCheck } from "./cross-checks.ts";
import * as v from "./values.ts";

const isCaCertificate = (pem: string): boolean =>
  v.tryPredicate(() => pem.split("-----BEGIN").length === 2 && new X509Certificate(pem).ca);

/** Whether `pem` is a key of a type that kubeadm can sign with. */
const isSigningKey = (pem: string): boolean =>
  v.tryPredicate(() => {
    const { asymmetricKeyType, asymmetricKeyDetails } = createPrivateKey(pem);
    return asymmetricKeyType === "rsa" || /^(prime256v1|secp384r1)$/.test(asymmetricKeyDetails?.namedCurve ?? "");
  });

export const authority = v.section({
  certificate: v
    .text("Use the one PEM certificate of a CA, with no chain and no key.", isCaCertificate)
    .transform((pem) => new X509Certificate(pem).toString())
    .describe("The cluster's CA, as PEM. Whoever it signs for can log in, so use one that serves nothing else."),
  privateKey: v
    .text("Use an RSA, P-256 or P-384 key as PEM, with no passphrase.", isSigningKey)
    .transform((pem) => createPrivateKey(pem).export({ type: "pkcs8", format: "pem" }).toString())
    .describe("Its key. Set it with `--secret`."),
});

export const validateCa: CrossCheck = function* ({ certificates }) {
  if (!certificates?.authority) return;
  const key = "certificates.authority";
  const certificate = new X509Certificate(certificates.authority.certificate);
  if (!certificate.checkPrivateKey(createPrivateKey(certificates.authority.privateKey))) {
    yield { key, value: certificate.subject, hint: "The privateKey is another certificate's. Use this one's." };
  }
  if (certificate.validToDate < new Date()) {
    yield { key, value: certificate.subject, hint: `It expired on ${certificate.validTo}. Use a valid one.` };
  }
};
