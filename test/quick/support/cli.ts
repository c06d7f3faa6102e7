import { writeFileSync } from "node:fs";
import { createTempDirectory, runCommand } from "./machine.ts";

/** A secret as `pulumi stack export --show-secrets` prints it. */
export const wrapSecret = (value) => ({
  "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270",
  plaintext: JSON.stringify(value),
});

export const runCli = (args, env = {}) => runCommand(process.execPath, ["cli/main.ts", ...args], { env });

/** Returns the environment in which a fake `pulumi` prints this state and configuration, and rejects all else. */
export function createFakePulumi(resources, config = {}) {
  const directory = createTempDirectory();
  const entries = Object.entries(config).map(([key, value]) => [key, { value }]);
  writeFileSync(`${directory}/stack.json`, JSON.stringify({ version: 3, deployment: { resources } }));
  writeFileSync(`${directory}/config.json`, JSON.stringify(Object.fromEntries(entries)));
  writeFileSync(`${directory}/pulumi`, `#!/bin/sh\ncat "${directory}/$1.json"\n`, { mode: 0o700 });
  return { PATH: `${directory}:${process.env.PATH}` };
}
