import "reflect-metadata";
import { createPrivateKey, KeyObject, type webcrypto } from "node:crypto";
import * as x509 from "@peculiar/x509";

/** PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
/** Servers' clocks may lag behind this machine's. */
const BACKDATE_MS = 3_600_000;

const getValidityPeriod = (seconds: number): { notBefore: Date; notAfter: Date } => ({
  notBefore: new Date(Date.now() - BACKDATE_MS),
  notAfter: new Date(Date.now() + seconds * 1000),
});

const generateKeys = (): Promise<webcrypto.CryptoKeyPair> =>
  crypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);

const exportKeyPair = (certificate: x509.X509Certificate, key: CryptoKey): KeyPair => ({
  cert: `${certificate.toString("pem")}\n`,
  key: KeyObject.from(key).export({ type: "pkcs8", format: "pem" }).toString(),
});

export async function createCa(commonName: string, seconds: number): Promise<KeyPair> {
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: [{ CN: [commonName] }],
    ...getValidityPeriod(seconds),
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.digitalSignature, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return exportKeyPair(certificate, keys.privateKey);
}

/** A user's own CA may have another kind of key than ours. */
function getSigningAlgorithm({ asymmetricKeyType, asymmetricKeyDetails }: KeyObject): typeof ALGORITHM {
  if (asymmetricKeyType === "rsa") return { ...ALGORITHM, name: "RSASSA-PKCS1-v1_5" };
  return asymmetricKeyDetails?.namedCurve === "secp384r1" ? { ...ALGORITHM, namedCurve: "P-384" } : ALGORITHM;
}

/** With `hosts`, the subject of a server. */
export interface Subject {
  readonly user?: string;
  readonly groups?: readonly string[];
  readonly hosts?: readonly string[];
}

/** A client certificate for a user, or a server certificate for hosts. */
export async function issueCertificate(ca: KeyPair, subject: Subject, seconds: number): Promise<KeyPair> {
  const keys = await generateKeys();
  const issuer = new x509.X509Certificate(ca.cert);
  const key = createPrivateKey(ca.key);
  const signingAlgorithm = getSigningAlgorithm(key);
  const keyId = issuer.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  const { user = "openstack-k8s", groups = [], hosts } = subject;
  const isClient = !hosts;
  const names = (hosts ?? []).map((value) => ({
    type: /^[\d.]+$/.test(value) ? ("ip" as const) : ("dns" as const),
    value,
  }));
  const certificate = await x509.X509CertificateGenerator.create({
    subject: [...groups.map((group) => ({ O: [group] })), { CN: [user] }],
    issuer: issuer.subjectName,
    ...getValidityPeriod(seconds),
    publicKey: keys.publicKey,
    signingKey: key.toCryptoKey(signingAlgorithm, false, ["sign"]) as CryptoKey,
    signingAlgorithm,
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([
        isClient ? x509.ExtendedKeyUsage.clientAuth : x509.ExtendedKeyUsage.serverAuth,
      ]),
      ...(keyId ? [new x509.AuthorityKeyIdentifierExtension(keyId)] : []),
      ...(isClient ? [] : [new x509.SubjectAlternativeNameExtension(names)]),
    ],
  });
  return exportKeyPair(certificate, keys.privateKey);
}
