/** `mock-stack.ts`, with the settings in its first argument on top of the required ones. */
import { REQUIRED_SETTINGS } from "./settings.ts";

Object.assign(REQUIRED_SETTINGS, JSON.parse(process.argv[2]));
await import("./mock-stack.ts");
