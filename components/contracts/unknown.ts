/** A placeholder for an Output that is unknown during a preview. It is valid as any id, name or password. */
export const UNKNOWN = "known-after-up";
