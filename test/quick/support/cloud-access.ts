/** A program that prints the cloud access that is resolved when the provider's lookup fails. */
import * as pulumi from "@pulumi/pulumi";
import { getCloudAccess } from "../../../components/pulumi/cloud-access.ts";

function call() {
  throw new Error("No suitable endpoint could be found in the service catalog.");
}

await pulumi.runtime.setMocks({ newResource: ({ name }) => ({ id: name, state: {} }), call });
const parent = new pulumi.ComponentResource("test:index:Parent", "parent");
const result = await getCloudAccess(parent).catch(({ message }) => ({ message }));
process.stdout.write(JSON.stringify(result), () => process.exit());
