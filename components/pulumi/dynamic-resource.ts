import * as pulumi from "@pulumi/pulumi";
import type { HandlerName, HandlerParameters } from "../provider/dispatch.ts";
import type { Inputs } from "./outputs.ts";

/**
 * The code that Pulumi's dynamic provider runs. The state stores it twice per resource, and a later `destroy` runs the
 * stored text. So it only imports the installed package, whose subpath and export names are permanent. Pulumi's own
 * serializer produces equivalent code of six times the size, and loads the TypeScript compiler for it.
 */
const SERIALIZED_PROVIDER =
  'const f=(n,i)=>async(...a)=>(await import("openstack-k8s/lifecycle"))[n](...a.slice(i));' +
  'exports.handler=()=>({check:f("check"),create:f("create"),read:f("read"),update:f("update",1),delete:f("remove",1)})';

/** The version of the stored properties. */
const STATE_FORMAT = 1;

/** What the handler of that name takes. A further key declares an output, with the value `undefined`. */
type HandlerInputs<Name extends HandlerName> = pulumi.Inputs &
  Inputs<HandlerParameters<Name>[0]> &
  (HandlerParameters<Name> extends [unknown, infer Run] ? { readonly run: pulumi.Input<Run | Inputs<Run>> } : unknown);

/** Runs a cluster's dynamic resources. The default provider would copy all of the stack's settings into the state. */
export class DynamicProvider extends pulumi.ProviderResource {
  constructor(name: string, parent: pulumi.Resource | undefined) {
    super("pulumi-nodejs", name, {}, { parent });
  }
}

/**
 * A resource implemented by a handler. `props.run` is its ephemeral inputs: passed to it, but never stored or diffed.
 * With `run.force` the resource is updated although no property has changed.
 */
export class DynamicResource<Name extends HandlerName = HandlerName> extends pulumi.CustomResource {
  constructor(step: Name, name: string, props: HandlerInputs<Name>, opts: pulumi.CustomResourceOptions) {
    const all = { ...props, step, format: STATE_FORMAT, resource: name, __provider: SERIALIZED_PROVIDER };
    const options = pulumi.mergeOptions(opts, { ignoreChanges: ["__provider"] });
    super(`pulumi-nodejs:dynamic/openstack-k8s:${step}`, name, all, options);
  }

  /** One of `props`, as stored in the state after the handler has run. */
  getOutput<T>(key: string): pulumi.Output<T> {
    return Reflect.get(this, key) as pulumi.Output<T>;
  }
}
