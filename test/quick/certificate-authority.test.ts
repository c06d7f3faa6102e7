import { execFileSync } from "node:child_process";
import { createPublicKey, X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { deriveBootKey } from "../../components/pki/derived-secrets.ts";
import { create } from "../../components/provider/handlers/pki.ts";
import { buildSpec, catchSettingsError } from "./support/settings.ts";

function generateCa(...key) {
  const args = ["req", "-x509", "-newkey", ...key, "-nodes", "-subj", "/CN=Own", "-keyout", "-"];
  const [privateKey, certificate] = execFileSync("openssl", args, { encoding: "utf8", stdio: "pipe" }).split(
    /(?=-----BEGIN)/,
  );
  return { privateKey, certificate };
}
const buildCurveArgs = (name) => ["ec", "-pkeyopt", `ec_paramgen_curve:${name}`];

test.each([[["rsa:2048"]], [buildCurveArgs("P-256")], [buildCurveArgs("P-384")]])(
  "a user's CA with the key %j signs, also as saved on Windows",
  async (key) => {
    const userCa = generateCa(...key);
    const saved = { ...userCa, certificate: userCa.certificate.replaceAll("\n", "\r\n") };
    const { outs } = await create({}, buildSpec({ certificates: { authority: saved } }).certificates);
    const [authority, issued] = [userCa.certificate, outs.secrets.stack.cert].map((pem) => new X509Certificate(pem));
    expect(outs.caCertificate).toBe(userCa.certificate);
    expect([issued.checkIssued(authority), issued.verify(authority.publicKey)]).toEqual([true, true]);
  },
);

test("a mismatched key, or one that kubeadm cannot use, is rejected and not printed", () => {
  const userCa = generateCa(...buildCurveArgs("P-256"));
  for (const [key, hint] of [
    [buildCurveArgs("P-256"), "another certificate's"],
    [["ed25519"], "Use an RSA, P-256 or P-384 key"],
  ]) {
    const { privateKey } = generateCa(...key);
    const { message } = catchSettingsError(() => buildSpec({ certificates: { authority: { ...userCa, privateKey } } }));
    expect(message).toContain(hint);
    expect(message).not.toContain(privateKey.split("\n")[1]);
  }
});

test("a boot key pair is deterministic, and unique to its server", () => {
  const key = deriveBootKey("secret", "aaaaaaaa");
  expect(createPublicKey(key.privateKey).export({ type: "spki", format: "der" }).toString("base64")).toBe(
    key.publicKey,
  );
  expect(deriveBootKey("secret", "aaaaaaaa")).toEqual(key);
  expect(deriveBootKey("secret", "bbbbbbbb").publicKey).not.toBe(key.publicKey);
});
