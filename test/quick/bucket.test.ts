import { hash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:https";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { Bucket } from "../../components/backup/bucket.ts";
import { writeBackup } from "../../components/backup/format.ts";
import { inspectRestoreBackup } from "../../components/discovery/backup.ts";
import { issueCertificate } from "../../components/pki/certificates.ts";
import { create as createPki } from "../../components/provider/handlers/pki.ts";
import { startHttpServer } from "./support/machine.ts";
import { buildSpec } from "./support/settings.ts";

const ACCESS = { bucket: "backups", region: "us-east-1", accessKeyId: "id", secretAccessKey: "secret" };

test("an upload has the signed checksum that Object Lock requires", async () => {
  const { url, requests } = await startHttpServer(() => ({}));
  await new Bucket({ ...ACCESS, endpoint: url }).write("a.backup", () => Readable.from(["[1,", "2]"]), 5);
  expect(requests).toMatchObject([
    {
      body: [1, 2],
      headers: { "content-md5": hash("md5", "[1,2]", "base64"), authorization: expect.stringContaining("content-md5") },
    },
  ]);
});

test("a restore trusts trustedCas, and no unknown CA", async () => {
  const passphrase = "correct horse battery staple";
  const manifest = { created: "2027-01-02T00:00:00.000Z", kubernetesVersion: "1.34.3", fixed: {}, pki: {} };
  const stored = await buffer(writeBackup(passphrase, manifest, [Buffer.from("snapshot")]));
  const { ca } = (await createPki({})).outs.secrets;
  const server = createServer(await issueCertificate(ca, { hosts: ["127.0.0.1"] }, 600), (_, response) =>
    response.end(stored),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());

  const backup = { ...ACCESS, passphrase, endpoint: `https://127.0.0.1:${server.address().port}` };
  const readBackup = (trustedCas) => inspectRestoreBackup(buildSpec({ backup, restore: "a.backup", trustedCas }));
  expect(await readBackup([ca.cert])).toMatchObject({ kubernetesVersion: "1.34.3" });
  expect(await readBackup([])).toEqual({ errorMessage: expect.stringContaining("certificate") });
});
