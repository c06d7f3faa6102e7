/** Temp directories, subprocesses and loopback servers scoped to one test. */
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

// The clients honour the developer's proxy.
process.env.no_proxy = process.env.NO_PROXY = "127.0.0.1";

export function createTempDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "openstack-k8s-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return directory;
}

/** Runs `command` with `env`, and inherits no environment variable except PATH. */
export function runCommand(command, args, { env = {}, cwd = undefined } = {}) {
  const options = { cwd, env: { PATH: process.env.PATH, ...env }, maxBuffer: 2 ** 26, timeout: 55_000 };
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ status: error ? error.code : 0, stdout, stderr });
    execFile(command, args, options, done).stdin.end();
  });
}

/** Uses the shell options of a node's boot script. */
export const runBash = (script, env = {}) => runCommand("bash", ["--norc", "-euo", "pipefail", "-c", script], { env });

/** `handler` returns a JSON response body, or `[status, body]`, or `undefined` if it writes `response` itself. */
export async function startHttpServer(handler) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { pathname: path, searchParams: query } = new URL(request.url, "http://127.0.0.1");
    const body = await text(request);
    const call = { method: request.method, path, query, headers: request.headers, body: body && JSON.parse(body) };
    requests.push(call);
    const result = await handler(call, response);
    if (result === undefined) return;
    const [status, content] = Array.isArray(result) ? result : [200, result];
    response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(content));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests, server };
}
