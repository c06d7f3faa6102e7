/** A fake OpenID Connect issuer, with only the endpoints that an API server needs. */
import { generateKeyPairSync, sign } from "node:crypto";
import { createServer } from "node:https";
import { createCa, issueCertificate } from "../../../components/pki/certificates.ts";

const [HOST, PORT] = ["203.0.113.1", 5556];
const encodeJson = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

export async function startIssuer() {
  const [url, ca] = [`https://${HOST}:${PORT}/`, await createCa("Issuer's CA", 86_400)];
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const server = createServer(await issueCertificate(ca, { hosts: [HOST] }, 86_400), (request, response) => {
    const keys = [{ ...publicKey.export({ format: "jwk" }), kid: "1", alg: "RS256", use: "sig" }];
    const body = request.url === "/keys" ? { keys } : { issuer: url, jwks_uri: `${url}keys` };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
  }).listen(PORT, HOST);
  function token(claims) {
    const expiry = Math.floor(Date.now() / 1000) + 600;
    const signingInput = `${encodeJson({ alg: "RS256", kid: "1" })}.${encodeJson({ iss: url, exp: expiry, ...claims })}`;
    return `${signingInput}.${sign("sha256", Buffer.from(signingInput), privateKey).toString("base64url")}`;
  }
  return { url, ca: ca.cert, token, stop: () => server.close() };
}
