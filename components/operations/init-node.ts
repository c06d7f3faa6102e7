import { X509Certificate } from "node:crypto";
import { type BackupSource, withBackup } from "../backup/open.ts";
import { type KubeAccess, Kubernetes } from "../clients/kubernetes/client.ts";
import type { OpenStack } from "../clients/openstack/client.ts";
import { NonRetryableError, ReachabilityMonitor, TimeoutError, waitUntil } from "../clients/polling.ts";
import { encryptFiles, type FileContents } from "../pki/encryption.ts";
import { type BootingServer, getBootMonitor, type StatusListener } from "./boot-monitor.ts";
import { exportPublicKey, fetchPeerCertificate, sendPki, sendSnapshot } from "./pki-transfer.ts";
import type { ClusterSession } from "./session.ts";

export interface InitNodeArgs {
  readonly session: ClusterSession;
  readonly cloud: OpenStack;
  readonly access: KubeAccess;
  readonly servers: readonly BootingServer[];
  /** Behind a load balancer: the port that forwards to the first control plane's listener. */
  readonly listenerPort?: number;
  readonly files: FileContents;
  readonly backup?: BackupSource;
  /** The init node that an earlier run chose. */
  readonly recorded: BootingServer | undefined;
  readonly record: (initNode: BootingServer) => Promise<unknown>;
  readonly timeoutSeconds: number;
  readonly onStatus: StatusListener;
}

/** The last object that `kubeadm init` creates. */
const LAST_INIT_OBJECT_PATH =
  "/apis/rbac.authorization.k8s.io/v1/namespaces/kube-public/rolebindings/kubeadm:bootstrap-signer-clusterinfo";

/** Sends the PKI only to the control plane that has the API address. Returns once its API serves. */
export async function startInitNode(args: InitNodeArgs): Promise<void> {
  const { cloud, servers, backup, listenerPort } = args;
  const controlPlanes = servers.filter(({ isControlPlane }) => isControlPlane).slice(0, listenerPort ? 1 : undefined);
  const kube = new Kubernetes(args.access);
  const access = {
    ...args.access,
    server: args.access.server.replace(/:\d+$/, listenerPort ? `:${listenerPort}` : "$&"),
  };
  const route = new ReachabilityMonitor(access.server);
  const caCertificate = new X509Certificate(access.ca);
  let initNode = args.recorded;

  async function tryTransferPki(listener: X509Certificate): Promise<string> {
    const key = exportPublicKey(listener);
    const server = controlPlanes.find((candidate) => getBootMonitor(args.session, candidate).report.key === key);
    if (!server) {
      for (const candidate of controlPlanes) getBootMonitor(args.session, candidate).poll(cloud, 250);
      return "what listens at the API address has a key that no control plane's console shows";
    }
    if (initNode && initNode !== server) {
      return `${initNode.name} is the init node, but ${server.name} holds the API address; if this lasts, delete the init node's server`;
    }
    await args.record(server);
    initNode = server;
    if (backup) {
      await withBackup(backup, ({ snapshot }) => sendSnapshot(access, listener, snapshot())).catch((error: Error) => {
        throw new NonRetryableError(`${backup.name} did not reach ${server.name}: ${error.message}`);
      });
    }
    await sendPki(access, listener, encryptFiles(args.files, key));
    return `${server.name} is initializing the cluster`;
  }

  async function pollInitNode(): Promise<string | undefined> {
    args.session.abortIfFailed();
    for (const boot of servers.map((server) => getBootMonitor(args.session, server))) {
      boot.poll(cloud);
      boot.reportStatus(args.onStatus);
    }
    if (initNode?.noConsole) {
      if (await kube.get(LAST_INIT_OBJECT_PATH).catch(() => undefined)) return undefined;
    } else if (initNode) {
      const boot = getBootMonitor(args.session, initNode);
      if (boot.report.state === "done") return route.trackCall(kube.call("GET", "/readyz")).then(() => undefined);
      boot.poll(cloud, 700);
      if (!boot.report.running.includes("await-admission")) return `${initNode.name} is initializing the cluster`;
    }
    const listening = controlPlanes.some(
      (server) => !server.noConsole && getBootMonitor(args.session, server).report.key,
    );
    const pendingCertificate = fetchPeerCertificate(access);
    const certificate = await (listening ? route.trackCall(pendingCertificate) : pendingCertificate);
    return certificate.verify(caCertificate.publicKey) ? "the API is starting" : tryTransferPki(certificate);
  }

  await waitUntil({ seconds: args.timeoutSeconds, subject: "the cluster's bootstrap" }, pollInitNode).catch(
    async (error: Error) => {
      if (!(error instanceof TimeoutError)) throw error;
      const timedOutServers = initNode ? [initNode] : controlPlanes;
      for (const server of timedOutServers) await getBootMonitor(args.session, server).recordState(cloud, "failed");
      throw new NonRetryableError(
        error.message + timedOutServers.map((server) => getBootMonitor(args.session, server).consoleTail).join(""),
      );
    },
  );
}
