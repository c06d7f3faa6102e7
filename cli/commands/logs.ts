/** A node's boot steps. The console has the last lines of a step that failed, and the kubelet serves every whole log. */
import { text } from "node:stream/consumers";
import { Parser } from "htmlparser2";
import { Kubernetes } from "../../components/clients/kubernetes/client.ts";
import type { OpenStack } from "../../components/clients/openstack/client.ts";
import { type BootStep, readBootReport } from "../../components/contracts/boot-report.ts";
import { METADATA_KEYS } from "../../components/contracts/identifiers.ts";
import { listServers } from "../../components/discovery/owned-resources.ts";
import { formatNames } from "../../components/plan/describe.ts";
import { type OutputOptions, printResult } from "../output.ts";
import { loginToCloud } from "../stack/cloud.ts";
import { readConfig } from "../stack/pulumi.ts";
import { type ClusterOptions, readCluster, type StoredServer } from "../stack/stored-cluster.ts";

interface LogsOptions extends ClusterOptions, OutputOptions {
  readonly source?: "api" | "console";
}

interface BootLogs {
  readonly node: string;
  readonly source: "api" | "console";
  /** Only the console tells a step's state. */
  readonly steps: readonly (Omit<BootStep, "state"> & Partial<BootStep>)[];
  /** For a boot that has not finished. */
  readonly consoleTail?: readonly string[];
}

/** Below /var/log, which the kubelet serves. */
const LOG_DIRECTORY = "openstack-k8s";

const findServer = (servers: readonly StoredServer[], node: string): StoredServer | undefined =>
  servers.find(({ id, name, metadata }) => [id, name, metadata[METADATA_KEYS.nodeId]].includes(node));

async function readFromApi(kube: Kubernetes, node: string): Promise<BootLogs> {
  const directory = `/api/v1/nodes/${node}/proxy/logs/${LOG_DIRECTORY}/`;
  const links: string[] = [];
  const parser = new Parser({ onattribute: (name, value) => name === "href" && links.push(value) });
  parser.end(await text(await kube.stream(directory, {})));
  const files = await Promise.all(
    links
      .filter((link) => link.endsWith(".log"))
      .map(async (link) => {
        const response = await kube.stream(directory + link, {});
        const content = (await text(response)).trimEnd();
        const step = {
          name: decodeURIComponent(link).slice(0, -".log".length),
          lines: content ? content.split("\n") : [],
        };
        return { step, modifiedAt: Date.parse(response.headers["last-modified"] ?? "") };
      }),
  );
  return { node, source: "api", steps: files.sort((a, b) => a.modifiedAt - b.modifiedAt).map(({ step }) => step) };
}

async function readFromConsole(cloud: OpenStack, { id, name }: StoredServer): Promise<BootLogs> {
  const output = await cloud.getConsoleOutput(id).catch(({ message }: Error) => {
    throw new Error(`Nova returns no console log for ${name}: ${message}`);
  });
  const { steps, state, tail } = readBootReport(output);
  return { node: name, source: "console", steps, ...(state !== "done" && { consoleTail: tail }) };
}

const formatSection = (title: string, lines: readonly string[]): string[] => [
  `==> ${title}`,
  ...lines.map((line) => `    ${line}`),
];

const formatLogs = ({ steps, consoleTail }: BootLogs): string[] => [
  ...steps.flatMap(({ name, state, lines }) => formatSection(state ? `${name}: ${state}` : name, lines)),
  ...(consoleTail ? formatSection("The console ends with", consoleTail) : []),
];

async function readLogs(node: string, options: LogsOptions): Promise<BootLogs> {
  const [cluster, config] = await Promise.all([readCluster(options), readConfig(options)]);
  const stored = findServer(cluster.servers, node);
  if (stored && options.source !== "console") {
    try {
      return await readFromApi(new Kubernetes(cluster.apiAccess), stored.name);
    } catch (error) {
      const message = `The API gives no logs of ${stored.name}: ${(error as Error).message}`;
      if (options.source === "api") throw new Error(message);
      console.error(`${message}\nReading its console instead.`);
    }
  }
  const cloud = await loginToCloud(cluster, config);
  // A server whose creation was interrupted is not in the state.
  const server = stored ?? findServer(await listServers(cloud, cluster.pki.clusterId), node);
  if (server) return readFromConsole(cloud, server);
  const known = cluster.servers.map(({ name, metadata }) => `${name} (${metadata[METADATA_KEYS.nodeId]})`);
  throw new Error(`The cluster has no node "${node}". It has ${formatNames(known) || "none"}.`);
}

export async function runLogs(node: string, options: LogsOptions): Promise<void> {
  printResult(await readLogs(node, options), options, formatLogs);
}
