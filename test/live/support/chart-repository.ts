/** Serves the chart in charts/ over HTTPS, as an HTTP repository and as an OCI registry. */
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:https";
import { issueCertificate } from "../../../components/pki/certificates.ts";

export const CHART_DIRECTORY = "./test/live/support/charts";
const METADATA = { apiVersion: "v2", name: "greeter", version: "1.0.0" };
const MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json";

const getDigest = (content) => `sha256:${hash("sha256", content)}`;
const buildDescriptor = (mediaType, content) => ({ mediaType, digest: getDigest(content), size: content.length });

export async function startChartRepository(ca) {
  const archive = execFileSync("tar", ["-czC", CHART_DIRECTORY, "greeter"]);
  const config = JSON.stringify(METADATA);
  const manifest = JSON.stringify({
    schemaVersion: 2,
    config: buildDescriptor("application/vnd.cncf.helm.config.v1+json", config),
    layers: [buildDescriptor("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)],
  });
  const contents = {
    "/index.yaml": JSON.stringify({ apiVersion: "v1", entries: { greeter: [{ ...METADATA, urls: ["greeter.tgz"] }] } }),
    "/greeter.tgz": archive,
    "/v2/": "{}",
    "/v2/charts/greeter/tags/list": JSON.stringify({ name: "charts/greeter", tags: [METADATA.version] }),
    "/v2/charts/greeter/manifests/1.0.0": manifest,
    [`/v2/charts/greeter/manifests/${getDigest(manifest)}`]: manifest,
    ...Object.fromEntries([config, archive].map((blob) => [`/v2/charts/greeter/blobs/${getDigest(blob)}`, blob])),
  };
  const server = createServer(await issueCertificate(ca, { hosts: ["203.0.113.1"] }, 86_400), (request, response) => {
    const content = contents[request.url.split("?")[0]];
    if (!content) return response.writeHead(404).end();
    const type = content === manifest ? MANIFEST_TYPE : "application/octet-stream";
    const headers = {
      "content-type": type,
      "content-length": content.length,
      "docker-content-digest": getDigest(content),
    };
    response.writeHead(200, headers).end(content);
  });
  await once(server.listen(0, "203.0.113.1"), "listening");
  return { host: `203.0.113.1:${server.address().port}`, stop: () => server.close() };
}
