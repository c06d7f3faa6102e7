import * as kubernetes from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { Cluster, stackSettings } from "openstack-k8s";

// The stack's `openstack-k8s:` keys name the cloud's image and flavor; the shape is set here.
const cluster = new Cluster("shop", {
  ...stackSettings(),
  controlPlane: { count: 1 },
  minionPools: { default: { count: 1 } },
});

const labels = { app: "hello" };
const serve = "mkdir /www; echo hello > /www/index.html; exec httpd -f -p 8080 -h /www";
const container = { name: "hello", image: "docker.io/library/busybox:1.37", command: ["sh", "-c", serve] };

// With `deletedWith`, `destroy` works on a dead cluster too.
const onCluster = { provider: cluster.provider, deletedWith: cluster.provider };

const app = new kubernetes.apps.v1.Deployment(
  "hello",
  {
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers: [container] } } },
  },
  onCluster,
);

const service = new kubernetes.core.v1.Service(
  "hello",
  { spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] } },
  { ...onCluster, dependsOn: app },
);

const backend = { service: { name: service.metadata.name, port: { number: 80 } } };
new kubernetes.networking.v1.Ingress(
  "hello",
  { spec: { rules: [{ http: { paths: [{ path: "/", pathType: "Prefix", backend }] } }] } },
  onCluster,
);

export const { kubeconfig } = cluster;
export const url = pulumi.interpolate`http://${cluster.ingressAddress}/`;
