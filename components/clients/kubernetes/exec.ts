import { once } from "node:events";
import WebSocket from "ws";
import { SYSTEM_PATH } from "../../contracts/kubernetes.ts";
import type { Kubernetes } from "./client.ts";

/** The first byte of each message in the protocol `v4.channel.k8s.io`. */
const [STDOUT, STDERR, STATUS] = [1, 2, 3];

/** Runs a command in a system pod and returns its output. */
export async function execInPod(kube: Kubernetes, pod: string, command: readonly string[]): Promise<string> {
  const query = new URLSearchParams([
    ["stdout", "1"],
    ["stderr", "1"],
    ...command.map((argument): [string, string] => ["command", argument]),
  ]);
  const url = `${kube.access.server}${SYSTEM_PATH}/pods/${pod}/exec?${query}`;
  const socket = new WebSocket(url, "v4.channel.k8s.io", { agent: kube.agent, handshakeTimeout: 5000 });
  const channels: string[] = ["", "", "", ""];
  socket.on("message", (data: Buffer) => {
    channels[data[0] ?? 0] += data.subarray(1).toString();
  });
  const timer = setTimeout(() => socket.terminate(), 30_000);
  await once(socket, "close").finally(() => clearTimeout(timer));
  if (!channels[STATUS]?.includes('"Success"')) {
    throw new Error(
      `${command[0]} failed in ${pod}: ${channels[STDERR]?.trim().split("\n").at(-1) || channels[STATUS]}`,
    );
  }
  return channels[STDOUT] ?? "";
}
