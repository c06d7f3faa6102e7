import { spawn } from "node:child_process";
import { randomBytes, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { Readable } from "node:stream";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readScript } from "../../components/cloud-init/files.ts";
import {
  exportPublicKey,
  fetchPeerCertificate,
  sendPki,
  sendSnapshot,
} from "../../components/operations/pki-transfer.ts";
import { createCa, issueCertificate } from "../../components/pki/certificates.ts";
import { deriveBootstrapToken } from "../../components/pki/derived-secrets.ts";
import { encryptFiles } from "../../components/pki/encryption.ts";
import { createBootShell } from "./support/boot.ts";
import { startHttpServer } from "./support/machine.ts";

const STACK_IDENTITY = { user: "openstack-k8s:stack", groups: ["system:masters"] };
const [ca, otherCa] = await Promise.all(["ours", "theirs"].map((name) => createCa(name, 600)));

async function bootServer() {
  const shell = createBootShell();
  await shell.run("make_key; announce_key");
  return { ...shell, key: shell.report().key };
}

async function startListener() {
  const booted = await bootServer();
  const { directory } = booted;
  const { server } = await startHttpServer(() => ({}));
  const { port } = server.address();
  await once(server.close(), "close");
  writeFileSync(`${directory}/ca.crt`, ca.cert);
  const script = readScript("listener.py").replace('("", port)', '("127.0.0.1", port)');
  expect(script).toContain("127.0.0.1");
  const listener = spawn("python3", ["-c", script, port, `${directory}/ca.crt`, directory, `${directory}/snapshot.db`]);
  const ended = once(listener, "exit");
  onTestFinished(() => listener.kill());
  const access = {
    server: `https://127.0.0.1:${port}`,
    ca: ca.cert,
    ...(await issueCertificate(ca, STACK_IDENTITY, 600)),
  };
  const certificate = await vi.waitFor(() => fetchPeerCertificate(access), { timeout: 30_000 });
  return { ...booted, port, access, certificate, ended };
}

describe("an encrypted bundle", () => {
  test("decrypts on its server, byte for byte, and the key is deleted afterwards", async () => {
    const { directory, key, run } = await bootServer();
    const contents = [
      Buffer.alloc(0),
      Buffer.from("# $HOME 'é'\n\n"),
      ...[1, 16, 17, 20_000].map((size) => randomBytes(size)),
    ];
    const files = Object.fromEntries(contents.map((content, index) => [`${directory}/pki/etcd/${index}`, content]));
    writeFileSync(`${directory}/sealed`, encryptFiles(files, key));
    expect(await run('decrypt_files "$RUN/sealed"')).toMatchObject({ status: 0, stderr: "" });
    for (const [path, content] of Object.entries(files)) {
      expect([readFileSync(path).equals(content), statSync(path).mode & 0o777]).toEqual([true, 0o600]);
    }
    expect(existsSync(`${directory}/boot.key`)).toBe(false);
  });

  test("reveals nothing of its files, and differs on each encryption", async () => {
    const { key } = await bootServer();
    const [first, second] = [0, 1].map(() => encryptFiles({ "/pki/ca.key": "hunter2" }, key).split("\n")[1]);
    expect(first).not.toBe(second);
    expect(Buffer.from(first, "base64").includes("ca.key")).toBe(false);
  });
});

describe("the bootstrap listener", () => {
  test("presents the console's key, receives a snapshot and the PKI from the stack, and exits", async () => {
    const { directory, key, port, access, certificate, ended, run } = await startListener();
    expect(exportPublicKey(certificate)).toBe(key);
    const idleClient = connect(port, "127.0.0.1").on("error", () => {});
    onTestFinished(() => idleClient.destroy());

    const chunks = [randomBytes(200_000), Buffer.from("\r\n0\r\n")];
    await sendSnapshot(access, certificate, Readable.from(chunks));
    await sendPki(access, certificate, encryptFiles({ [`${directory}/ca.key`]: ca.key }, key));
    expect(await ended).toEqual([0, null]);
    await run('decrypt_files "$RUN/founding"');
    expect(readFileSync(`${directory}/ca.key`, "utf8")).toBe(ca.key);
    expect(readFileSync(`${directory}/snapshot.db`).equals(Buffer.concat(chunks))).toBe(true);
  });

  test("rejects other clients, is sent nothing under another key, and keeps listening", async () => {
    const { directory, access, certificate } = await startListener();
    const others = [
      { cert: undefined, key: undefined },
      await issueCertificate(otherCa, STACK_IDENTITY, 600),
      await issueCertificate(ca, { user: "system:node:a", groups: ["system:nodes"] }, 600),
    ];
    for (const other of others) await expect(sendPki({ ...access, ...other }, certificate, "x")).rejects.toThrow();
    await expect(sendPki(access, new X509Certificate(otherCa.cert), "x")).rejects.toThrow(/certificate/);
    expect(existsSync(`${directory}/founding`)).toBe(false);

    await sendPki(access, certificate, "sealed");
    expect(readFileSync(`${directory}/founding`, "utf8")).toBe("sealed");
  });
});

test("each server has a join token of its own, which a later run derives again", () => {
  const tokens = Array.from({ length: 200 }, (_, index) => deriveBootstrapToken("secret", String(index)));
  for (const token of tokens) expect(token).toMatch(/^[a-z0-9]{6}\.[a-z0-9]{16}$/);
  expect(new Set([...tokens, deriveBootstrapToken("other", "0")].map((token) => token.slice(0, 6))).size).toBe(201);
  expect(deriveBootstrapToken("secret", "0")).toBe(tokens[0]);
});
