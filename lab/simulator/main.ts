/** Starts a fake kubelet for each simulated server, after the lab's boot delay. */
import { globSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { runKubelet } from "./kubelet.ts";
import { readServer } from "./server.ts";

const seenDirectories = new Set<string>();

for (;;) {
  const directories = globSync(`${process.env.LAB_STATE}/nova/instances/*/simulated`).map(dirname);
  for (const directory of directories.filter((candidate) => !seenDirectories.has(candidate))) {
    seenDirectories.add(directory);
    const server = await readServer(directory);
    sleep(Number(readFileSync(`${process.env.LAB_STATE}/boot-delay`, "utf8")) * 1000)
      .then(() => runKubelet(server))
      .catch((error: Error) => server.exists() && console.error(`${server.name}: ${error.message}`));
  }
  await sleep(500);
}
