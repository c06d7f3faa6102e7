/** Parses a simulated server's configuration from its user-data. */
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import type { Taint } from "kubernetes-types/core/v1.js";
import PostalMime from "postal-mime";
import { parse } from "yaml";

export interface SimulatedServer {
  readonly name: string;
  readonly address: string;
  readonly labels: Record<string, string>;
  readonly taints: Taint[];
  readonly api: string;
  readonly ca: string;
  readonly token: string;
  readonly exists: () => boolean;
  /** Writes a boot progress line to the console log. */
  readonly logConsole: (line: string) => void;
}

interface JoinConfiguration {
  readonly nodeRegistration: { name: string; taints: Taint[]; kubeletExtraArgs: { name: string; value: string }[] };
  readonly discovery: { bootstrapToken: { apiServerEndpoint: string; token: string } };
}

export async function readServer(directory: string): Promise<SimulatedServer> {
  const archive = gunzipSync(Buffer.from(readFileSync(`${directory}/user-data`, "utf8"), "base64"));
  const { attachments } = await PostalMime.parse(archive, { attachmentEncoding: "utf8" });
  const part = String(attachments.find(({ filename }) => filename === "kubeadm.yaml")?.content);
  const files: { path: string; content: string }[] = parse(part).write_files;
  const getFileContent = (name: string): string => files.find(({ path }) => path.endsWith(name))?.content ?? "";
  const { nodeRegistration, discovery }: JoinConfiguration = parse(getFileContent("/join.yaml"));
  const getKubeletFlag = (flagName: string): string =>
    nodeRegistration.kubeletExtraArgs.find(({ name }) => name === flagName)?.value ?? "";
  const labels = getKubeletFlag("node-labels").split(",");
  const exists = (): boolean => existsSync(`${directory}/simulated`);
  return {
    name: nodeRegistration.name,
    address: getKubeletFlag("node-ip"),
    labels: Object.fromEntries(labels.map((pair) => pair.split("="))),
    taints: nodeRegistration.taints,
    api: `https://${discovery.bootstrapToken.apiServerEndpoint}`,
    ca: getFileContent("/ca.crt"),
    token: discovery.bootstrapToken.token,
    exists,
    logConsole: (line) => exists() && appendFileSync(`${directory}/console.log`, `openstack-k8s: ${line}\n`),
  };
}
