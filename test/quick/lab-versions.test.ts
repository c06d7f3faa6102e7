import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import {
  GATEWAY_API,
  getKubernetesMinor,
  IMAGES,
  KUBERNETES_MINORS,
  SOFTWARE,
} from "../../components/spec/upstream.ts";

const readText = (path) => readFileSync(path, "utf8");
const getTag = (image) => image.split(":").at(-1);
const { config } = parse(readText("Pulumi.dev.yaml"));
const kubernetesVersion = config["openstack-k8s:kubernetesVersion"];

test.for([
  ["programs/go.mod", `k8s.io/kubernetes v${kubernetesVersion}`],
  ["programs/go.mod", `go.etcd.io/etcd/server/v3 v${getKubernetesMinor(kubernetesVersion).etcd}`],
  ["programs/go.mod", `containerd/containerd/v2 v${SOFTWARE.containerd.pinned.version}`],
  ["programs/go.mod", `containernetworking/plugins v${SOFTWARE.cniPlugins.pinned.version}`],
  ["programs/go.mod", `coredns/coredns ${getTag(IMAGES.coredns)}`],
  ["programs/go.mod", `kube-network-policies ${getTag(IMAGES.networkPolicies)}`],
  ["programs/go.mod", `metrics-server ${getTag(IMAGES.metricsServer)}`],
  ["parts/mirrors/runc.sh", `version=v${SOFTWARE.runc.pinned.version}`],
  ["parts/mirrors/gateway-api.sh", `version=${GATEWAY_API.url.split("/").at(-2)}`],
  ["parts/extras/etcd-3.6.sh", `@v${getKubernetesMinor("1.36.0").etcd}`],
])("lab/%s builds the default %s", ([path, expected]) => {
  expect(readText(`lab/${path}`)).toMatch(new RegExp(`${RegExp.escape(expected)}\\s`));
});

test("dev runs the newest minor, and overrides no version", () => {
  expect(getKubernetesMinor(kubernetesVersion)).toBe(KUBERNETES_MINORS.at(-1));
  expect(config).not.toHaveProperty("openstack-k8s:software");
  expect(JSON.stringify(config["openstack-k8s:addons"])).not.toMatch(/image|url/i);
});
