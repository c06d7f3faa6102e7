import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { formatBackupName, getBackupPrefix } from "../../components/backup/bucket.ts";
import { readBackup, writeBackup } from "../../components/backup/format.ts";
import { HOST_PKI_DIRECTORY } from "../../components/contracts/host-paths.ts";
import { parsePkiFiles, renderPkiFiles, toKeyring } from "../../components/pki/cluster-keys.ts";
import { create } from "../../components/provider/handlers/pki.ts";

const PASSPHRASE = "correct horse battery staple";
const MANIFEST = {
  created: "2027-01-02T00:00:00.000Z",
  kubernetesVersion: "1.34.3",
  fixed: { name: "dev" },
  pki: { "ca.key": "a key" },
};
const SNAPSHOT = randomBytes(100_000);
const backupBytes = await buffer(writeBackup(PASSPHRASE, MANIFEST, [SNAPSHOT]));

const streamChunks = (bytes, size) =>
  Readable.from(
    Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) => bytes.subarray(i * size, (i + 1) * size)),
  );

async function decryptBackup(bytes, passphrase = PASSPHRASE, size = 65_536) {
  const { manifest, snapshot } = await readBackup(passphrase, streamChunks(bytes, size));
  return { manifest, snapshot: await buffer(snapshot()) };
}

test("a backup decrypts intact at any chunk size", () =>
  fc.assert(
    fc.asyncProperty(fc.integer({ min: 7, max: 200_000 }), async (size) => {
      const { manifest, snapshot } = await decryptBackup(backupBytes, PASSPHRASE, size);
      expect([manifest, snapshot.equals(SNAPSHOT)]).toEqual([MANIFEST, true]);
    }),
    { seed: 1, numRuns: 3, examples: [[7]] },
  ));

test("a backup of format 1, as first released, still decrypts", async () => {
  const { manifest, snapshot } = await decryptBackup(readFileSync("test/quick/files/format-1.backup"));
  expect([manifest, snapshot.toString()]).toEqual([MANIFEST, "etcd's bytes"]);
});

test("a wrong passphrase, corruption, another file type and a later format each have an error", async () => {
  expect(backupBytes.toString("latin1")).not.toContain("a key");
  await expect(decryptBackup(backupBytes, "another passphrase")).rejects.toThrow("backup.passphrase does not open it");
  await expect(decryptBackup(backupBytes.subarray(0, -1))).rejects.toThrow("damaged");
  await expect(decryptBackup(Buffer.from("<html>\n"))).rejects.toThrow("no backup");
  await expect(decryptBackup(Buffer.from('{"format":2}\n'))).rejects.toThrow("Upgrade the package");
});

test("a new stack recovers every key that a control plane has", async () => {
  const { secret, stack, ...keys } = (await create({})).outs.secrets;
  const files = Object.entries(renderPkiFiles(toKeyring({ secret, stack, ...keys }))).map(([path, content]) => [
    path.slice(HOST_PKI_DIRECTORY.length + 1),
    content,
  ]);
  expect(parsePkiFiles(Object.fromEntries(files))).toEqual(keys);
});

test("names sort by time, under a per-cluster prefix", () => {
  expect(formatBackupName(getBackupPrefix("dev", "0123"), new Date("2027-01-02T03:04:05.678Z"))).toBe(
    "dev-0123-20270102T030405Z.backup",
  );
});
