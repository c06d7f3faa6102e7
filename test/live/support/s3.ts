/** SeaweedFS as the S3 service, on the lab's external network. It checks signatures. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { AwsClient } from "aws4fetch";
import { expect, vi } from "vitest";
import { LAB_STATE, startProcess } from "./commands.ts";

export const BACKUP_SETTINGS = {
  endpoint: "http://203.0.113.1:8333",
  bucket: "backups",
  accessKeyId: "lab",
  secretAccessKey: "s3#secret$%'\"key",
  passphrase: "a passphrase with # $ % ' and \"",
};

const client = new AwsClient({ ...BACKUP_SETTINGS, service: "s3", region: "us-east-1", retries: 0 });
export const fetchS3 = (path, init) =>
  client.fetch(`${BACKUP_SETTINGS.endpoint}/${BACKUP_SETTINGS.bucket}${path}`, init);

export const listStoredBackups = async () =>
  [...(await (await fetchS3("")).text()).matchAll(/<Key>(.*?)<\/Key>/g)].map(([, key]) => key).sort();

/** Returns a function that stops the server. */
export async function startS3() {
  const directory = mkdtempSync(`${LAB_STATE}/s3-`);
  const credentials = [{ accessKey: BACKUP_SETTINGS.accessKeyId, secretKey: BACKUP_SETTINGS.secretAccessKey }];
  writeFileSync(
    `${directory}/s3.json`,
    JSON.stringify({ identities: [{ name: "lab", credentials, actions: ["Admin", "Read", "Write", "List"] }] }),
  );
  const flags = [
    `-dir=${directory}`,
    "-ip=203.0.113.1",
    "-volume.port=8334",
    "-master.volumeSizeLimitMB=64",
    "-volume.max=32",
    "-s3",
    `-s3.config=${directory}/s3.json`,
  ];
  const server = startProcess("weed", ["server", ...flags], { cwd: directory });
  await vi.waitFor(async () => expect((await fetchS3("", { method: "PUT" })).status).toBe(200), {
    timeout: 60_000,
    interval: 500,
  });
  return async () => {
    server.child.kill("SIGKILL");
    await server.done;
    rmSync(directory, { recursive: true });
  };
}
