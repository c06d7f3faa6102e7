import { createHttpAgent, sendForJson } from "../../components/clients/http/request.ts";

/** The API server's version as MAJOR.MINOR.PATCH. `ca` may be an intermediate CA, with no root certificate. */
export async function getServerVersion(server: string, ca: string): Promise<string> {
  const { gitVersion } = await sendForJson<{ gitVersion: string }>(`${server}/version`, {
    agent: createHttpAgent(server, { ca, keepAlive: false, proxyEnv: {} }),
    timeout: 10_000,
  });
  return /\d+\.\d+\.\d+/.exec(gitVersion)?.[0] ?? gitVersion;
}
