import { expect, test } from "vitest";
import { expectConsistent, listHypervisorServers, readConsoleLog } from "./support/cloud.ts";
import { KUBELET_DOWNLOAD, runWithoutDownload } from "./support/mirror.ts";
import { listServerIds, runCli, startPulumi, up } from "./support/stack.ts";

const SCALED_UP = { minionPools: { default: { count: 3 } } };

test("a broken download fails up within 15 s, naming node, step and log lines; the next up repairs it", async () => {
  const before = await up();
  const findFailedServer = () =>
    listHypervisorServers().find(
      (id) => !listServerIds(before).includes(id) && readConsoleLog(id).includes("failed download-kubelet"),
    );

  const { code, output, seconds, broken } = await runWithoutDownload(KUBELET_DOWNLOAD, async () => {
    const running = startPulumi("up", SCALED_UP);
    await expect.poll(findFailedServer, { timeout: 300_000, interval: 200 }).toBeDefined();
    const failedAt = Date.now();
    return { ...(await running.done), seconds: (Date.now() - failedAt) / 1000, broken: findFailedServer() };
  });
  console.log(`up ended ${seconds} s after the failure`);
  expect(code).not.toBe(0);
  expect(seconds).toBeLessThanOrEqual(15);
  expect(output).toMatch(
    /dev-node-\w{8} failed at the boot step download-kubelet:\s+Downloading .*kubelet\s+curl: \(22\).*404/,
  );
  expect(await runCli("logs", "default-2")).toMatch(/==> download-kubelet: failed\n.*\n +curl: \(22\).*404/);

  const after = await up(SCALED_UP);
  expect(after.log).toContain("its boot failed at download-kubelet");
  expect(listServerIds(after).slice(0, 5)).toEqual(listServerIds(before));
  expect(listServerIds(after)).not.toContain(broken);
  await expectConsistent(after);
});
