/** An app with a claim on a local volume. */
import { apply, kubectl } from "./commands.ts";
import { BUSYBOX_IMAGE } from "./objects.ts";

const runInStore = (command) => kubectl("exec", "deployment/store", "--", "sh", "-c", command);

export const readStore = () => runInStore("cat /data/value");

/** Returns the value that it wrote. */
export async function deployStore() {
  const metadata = { name: "store", labels: { app: "store" } };
  const container = {
    name: "store",
    image: BUSYBOX_IMAGE,
    command: ["sh", "-c", "trap exit TERM; sleep 86400 & wait"],
    volumeMounts: [{ name: "data", mountPath: "/data" }],
  };
  const pod = { containers: [container], volumes: [{ name: "data", persistentVolumeClaim: { claimName: "store" } }] };
  const claim = {
    storageClassName: "local",
    accessModes: ["ReadWriteOnce"],
    resources: { requests: { storage: "1Gi" } },
  };
  await apply(
    { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata, spec: claim },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: {
        selector: { matchLabels: metadata.labels },
        template: { metadata: { labels: metadata.labels }, spec: pod },
      },
    },
  );
  await kubectl("rollout", "status", "deployment/store", "--timeout=180s");
  const value = crypto.randomUUID();
  await runInStore(`echo ${value} > /data/value; sync`);
  return value;
}

export const removeStore = () => kubectl("delete", "deployment,pvc", "store", "--ignore-not-found");
