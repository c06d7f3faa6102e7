/** The gateway's sidecar, for apps without path prefix support. Only Traefik, in the same pod, can reach it. */
import { createServer } from "node:http";
import { type Backend, createProxyServer } from "./proxy.ts";

const { BACKENDS = "[]", HEALTH_ADDRESS = "" } = process.env;

for (const backend of JSON.parse(BACKENDS) as Backend[])
  createProxyServer(backend).listen(backend.listenPort, "127.0.0.1");

const [host, port] = HEALTH_ADDRESS.split(":");
createServer((_, response) => response.end()).listen(Number(port), host);

// The kubelet sends SIGTERM once Traefik has stopped.
process.on("SIGTERM", () => process.exit(0));
