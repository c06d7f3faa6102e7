import { CertificationRequest } from "@peculiar/asn1-csr";
import { AsnConvert } from "@peculiar/asn1-schema";
import { Extensions, id_ce_subjectAltName, SubjectAlternativeName } from "@peculiar/asn1-x509";
import type { CertificateSigningRequestSpec } from "kubernetes-types/certificates/v1.js";

const [COMMON_NAME, ORGANIZATION] = ["2.5.4.3", "2.5.4.10"];
const EXTENSION_REQUEST = "1.2.840.113549.1.9.14";
const ALLOWED_USAGES = ["digital signature", "key encipherment", "server auth"];
export const NODE_USER_PREFIX = "system:node:";

function parseCsrNames(request: string): { subject: string[]; names: (string | undefined)[] } {
  const pem = Buffer.from(request, "base64").toString();
  // Only the first PEM block is parsed, as in the signer.
  const der = Buffer.from(/^-----BEGIN CERTIFICATE REQUEST-----([\w+/=\s]+)-----END/.exec(pem)?.[1] ?? "", "base64");
  const { subject, attributes } = AsnConvert.parse(der, CertificationRequest).certificationRequestInfo;
  const names = [...attributes]
    .filter(({ type }) => type === EXTENSION_REQUEST)
    .flatMap(({ values }) => values.flatMap((value) => [...AsnConvert.parse(value, Extensions)]))
    .filter(({ extnID }) => extnID === id_ce_subjectAltName)
    .flatMap(({ extnValue }) => [...AsnConvert.parse(extnValue, SubjectAlternativeName)]);
  return {
    subject: [...subject]
      .flatMap((set) => [...set])
      .map(({ type, value }) => `${type}=${value}`)
      .sort(),
    names: names.map(({ dNSName, iPAddress }) => (dNSName ? `DNS:${dNSName}` : iPAddress && `IP:${iPAddress}`)),
  };
}

/** Returns the reason to deny this serving certificate request, or `undefined` if it is valid. */
export function getDenialReason(
  { username = "", groups = [], usages = [], request }: CertificateSigningRequestSpec,
  address: string,
): string | undefined {
  if (!username.startsWith(NODE_USER_PREFIX) || !groups.includes("system:nodes")) return "Only a node may ask for one.";
  if (!usages.every((usage) => ALLOWED_USAGES.includes(usage))) return "It asks for more than server authentication.";
  try {
    const { subject, names } = parseCsrNames(request);
    if (JSON.stringify(subject) !== JSON.stringify([`${ORGANIZATION}=system:nodes`, `${COMMON_NAME}=${username}`]))
      return "Its subject is not the node that asks.";
    const recorded = [`DNS:${username.slice(NODE_USER_PREFIX.length)}`, `IP:${address}`];
    const disallowedNames = names.filter((name) => !recorded.includes(name ?? ""));
    if (names.length === 0 || disallowedNames.length > 0)
      return `It may name only ${recorded.join(" and ")}, not ${disallowedNames.join(", ") || "nothing"}.`;
  } catch {
    return "It cannot be read.";
  }
  return undefined;
}
