import { OPENSTACK_PLUGIN_VERSION } from "../spec/upstream.ts";

/** The 3.x SDK also works with plugin 5, whose waits are far shorter. An explicit provider keeps its own version. */
export const PLUGIN_OPTIONS = { version: OPENSTACK_PLUGIN_VERSION } as const;

/**
 * The OpenStack plugin records a resource whose creation ended in ERROR, and the engine would only ever update it.
 * As a key of `replaceOnChanges`, this replaces it instead. A failed update has the same effect.
 */
export const INIT_ERROR = "#initerror";
