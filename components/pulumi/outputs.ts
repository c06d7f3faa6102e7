import * as pulumi from "@pulumi/pulumi";

export type Inputs<T> = { readonly [K in keyof T]: pulumi.Input<T[K]> };

/** An output's value, or `undefined` if it is unknown in a preview. */
export async function awaitOutput<T>(output: pulumi.Output<T>): Promise<T | undefined> {
  let value: T | undefined;
  await pulumi.isSecret(
    output.apply((known) => {
      value = known;
    }),
  );
  return value;
}

/** The value as a secret, for a `run` whose dependencies the resource already has. The state would list them again. */
export const dropDependencies = <T>(output: pulumi.Output<T>): pulumi.Output<T> =>
  pulumi.secret(awaitOutput(output)) as pulumi.Output<T>;

/** For a status row. A component's `urn` itself would add a dependency on all its children, the caller included. */
export const awaitUrn = async (component: pulumi.Resource): Promise<string> => (await awaitOutput(component.urn)) ?? "";
