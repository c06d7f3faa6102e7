import { isReady } from "./commands.ts";
import { parseCredentials, sendRequest, startProbeLoop } from "./load.ts";

/** Polls the Nodes. The returned function stops it, and returns the peak count of missing, down or cordoned Nodes. */
export function watchOutages(stack) {
  let maxUnavailable = 0;
  const stop = startProbeLoop(async () => {
    const { status, body } = await sendRequest(`${stack.apiEndpoint}/api/v1/nodes`, parseCredentials(stack));
    if (status !== 200 || !body) return false;
    const usable = JSON.parse(body).items.filter((node) => isReady(node) && !node.spec.unschedulable);
    maxUnavailable = Math.max(maxUnavailable, stack.nodes.length - usable.length);
    await new Promise((resolve) => setTimeout(resolve, 750));
    return true;
  });
  return () => stop().then(() => maxUnavailable);
}
