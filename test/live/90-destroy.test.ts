import { expect, test } from "vitest";
import { expectEmptyProject } from "./support/cloud.ts";
import { listResources, runAsAdmin } from "./support/commands.ts";
import { KUBELET_DOWNLOAD, runWithoutDownload } from "./support/mirror.ts";
import { destroy, tryPulumi, up } from "./support/stack.ts";
import { expectKubeconfigCleanup } from "./support/temporary.ts";

const SMALL_CLUSTER = { controlPlane: { count: 1 }, minionPools: { default: { count: 1 } } };

test("destroy leaves the project empty, although one server is in ERROR", async () => {
  if ((await listResources("server")).length === 0) await up(SMALL_CLUSTER);
  const [server] = await listResources("server");
  await runAsAdmin("server", "set", "--state", "error", server.ID);
  await expectKubeconfigCleanup("destroy", {});
  await expectEmptyProject();
});

test("also after an up that failed, first on a download and then on an unreachable API", async () => {
  const settings = { ...SMALL_CLUSTER, api: { allowedCidrs: ["198.51.100.0/24"] } };
  const failedDownload = await runWithoutDownload(KUBELET_DOWNLOAD, () => tryPulumi("up", settings));
  expect(failedDownload.output).toContain("failed at the boot step download-kubelet");

  const unreachableApi = await tryPulumi("up", settings);
  expect(unreachableApi.output).toMatch(/has not reached the API at .* Check that api.allowedCidrs/);
  expect(await listResources("server")).toHaveLength(2);
  await destroy();
  await expectEmptyProject();
});
