import { hash, randomBytes } from "node:crypto";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { PKI_FILE_NAMES, writeBackup } from "../../components/backup/format.ts";
import { verifySnapshot } from "../../components/backup/snapshot.ts";
import { createFakePulumi, runCli } from "./support/cli.ts";
import { createTempDirectory, startHttpServer } from "./support/machine.ts";
import { SEEDED_RUNS } from "./support/settings.ts";

const passphrase = "correct horse battery staple";
const env = { OPENSTACK_K8S_BACKUP_PASSPHRASE: passphrase };
const pki = Object.fromEntries(PKI_FILE_NAMES.map((name) => [name, `content of ${name}`]));
const manifest = { created: "2027-01-02T03:04:05.000Z", kubernetesVersion: "1.37.4", fixed: { name: "dev" }, pki };
const appendChecksum = (bytes) => Buffer.concat([bytes, hash("sha256", bytes, "buffer")]);
const snapshot = appendChecksum(Buffer.concat([Buffer.alloc(16), Buffer.from("edda0ced", "hex"), randomBytes(4076)]));
const encrypt = (bytes) => buffer(writeBackup(passphrase, manifest, [bytes]));
const backup = await encrypt(snapshot);

function saveFile(bytes) {
  const directory = createTempDirectory();
  writeFileSync(`${directory}/backup`, bytes);
  return { file: `${directory}/backup`, output: `${directory}/output` };
}

test("a snapshot passes at any chunk size, and fails with any byte changed", () =>
  fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: 99 }), fc.nat(snapshot.length - 1), async (size, index) => {
      const verify = (bytes) => {
        const offsets = Array.from({ length: Math.ceil(bytes.length / size) }, (_, count) => count * size);
        return buffer(verifySnapshot(Readable.from(offsets.map((offset) => bytes.subarray(offset, offset + size)))));
      };
      expect((await verify(snapshot)).equals(snapshot)).toBe(true);
      await expect(verify(Buffer.from(snapshot.with(index, snapshot[index] ^ 1)))).rejects.toThrow("The snapshot");
    }),
    { ...SEEDED_RUNS, numRuns: 15 },
  ));

test("extract writes the snapshot and the keys for the owner only, and overwrites nothing", async () => {
  const { file, output } = saveFile(backup);
  const args = ["backup", "extract", "--file", file, "--output", output, "--json"];
  const { stdout } = await runCli(args, env);
  expect(JSON.parse(stdout)).toMatchObject({ kubernetesVersion: "1.37.4", snapshotBytes: snapshot.length });
  expect(stdout).not.toContain("content of");
  expect(readFileSync(`${output}/pki/etcd/ca.key`, "utf8")).toBe("content of etcd/ca.key");
  expect([output, `${output}/pki/ca.key`].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  expect(await runCli(args, env)).toMatchObject({ status: 1, stderr: expect.stringContaining("EEXIST") });
  expect(readFileSync(`${output}/snapshot.db`).equals(snapshot)).toBe(true);
});

test.for([
  ["is truncated", async () => backup.subarray(0, -1), /damaged/],
  ["has a truncated snapshot", () => encrypt(snapshot.subarray(0, -1)), /does not match its checksum/],
  ["has no etcd database", () => encrypt(appendChecksum(Buffer.alloc(512))), /not an etcd database/],
])("a backup that %s fails with its cause, and leaves no output", async ([, getBytes, message]) => {
  const { file, output } = saveFile(await getBytes());
  const result = await runCli(["backup", "extract", "--file", file, "--output", output], env);
  expect(result).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
  expect(existsSync(output)).toBe(false);
});

test("after a destroy, verify takes the newest backup by time with the stack's settings", async () => {
  const names = ["dev-aaaa-20270102T030405Z.backup", "dev-bbbb-20260102T030405Z.backup"];
  const { url } = await startHttpServer(({ path }, response) => {
    response.end(path === "/backups" ? names.map((name) => `<Key>${name}</Key>`).join("") : backup);
  });
  const settings = { endpoint: url, bucket: "backups", accessKeyId: "id", secretAccessKey: "key", passphrase };
  const fake = createFakePulumi([], { "openstack-k8s:backup": JSON.stringify(settings) });
  expect((await runCli(["backup", "verify"], fake)).stdout).toContain(`${names[0]} is intact`);
});

test.for([
  [["verify", "--file", "backup"], "OPENSTACK_K8S_BACKUP_PASSPHRASE is not set"],
  [["list", "--endpoint", "s3.example"], '--endpoint is "s3.example". Use a URL'],
  [["list", "--endpoint", "http://127.0.0.1:1"], "--bucket is not set"],
  [["list"], "With no stack, pass --endpoint and --bucket"],
])("backup %j names what is missing", async ([args, message]) => {
  const result = await runCli(["backup", ...args], { PATH: "" });
  expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
});
