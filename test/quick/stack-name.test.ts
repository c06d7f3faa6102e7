import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { resolveStackName } from "../../tools/pull-request/stack-name.ts";
import { createTempDirectory } from "./support/machine.ts";

/** With a fake `pulumi` that lists `names`. */
function resolveProd(names, token = "token") {
  const directory = createTempDirectory();
  const listing = JSON.stringify(names.map((name) => ({ name })));
  writeFileSync(`${directory}/pulumi`, `#!/bin/sh\necho '${listing}'\n`, { mode: 0o700 });
  return resolveStackName("prod", directory, { PATH: directory, PULUMI_ACCESS_TOKEN: token });
}

test.for([
  [["acme/preprod", "acme/prod"], "acme/prod"],
  [["acme/prod", "prod"], "prod"],
  [["acme/staging"], "prod"],
])("among %j, prod is %s", ([names, expected]) => expect(resolveProd(names)).toBe(expected));

test("a name that several organizations have is rejected", () =>
  expect(() => resolveProd(["acme/prod", "shop/prod"])).toThrow("matches acme/prod and shop/prod"));

test("outside Pulumi Cloud the name stays unqualified", () => expect(resolveProd(["acme/prod"], "")).toBe("prod"));
