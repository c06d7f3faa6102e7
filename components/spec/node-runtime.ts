/** A pool's kernel parameters and container runtimes. */
import { z } from "zod";
import * as v from "./values.ts";

/** The pod network needs the first two, and the kubelet resets the others at each start. */
const RESERVED_SYSCTLS = [
  ...["net.ipv4.ip_forward", "net.ipv4.conf.all.forwarding", "net.bridge.bridge-nf-call-iptables"],
  ...["vm.overcommit_memory", "vm.panic_on_oom", "kernel.panic", "kernel.panic_on_oops"],
  ...["kernel.keys.root_maxkeys", "kernel.keys.root_maxbytes"],
];

export const sysctls = v.map(
  v
    .matching(/^[a-z]+(\.[\w-]+)+$/, "Use a name that `sysctl -a` shows, such as vm.max_map_count.")
    .refine((name) => !RESERVED_SYSCTLS.includes(name), "The pod network or the kubelet sets it. Remove it."),
  v.text("Use a number, or one line of text.", /^[^\p{Cc}\\]+$/u),
);

export const runtimeHandlers = v.map(
  v
    .matching(/^[a-z0-9]([a-z0-9-]{0,52}[a-z0-9])?$/, "Use at most 54 lowercase letters, digits and inner hyphens.")
    .refine((name) => name !== "runc", "That is the default handler's name. Use another."),
  v.section({
    runtimeType: v
      .text("Use a shim's name, such as io.containerd.runsc.v1.", /^[\w-]+(\.[\w-]+)+$/)
      .default("io.containerd.runc.v2")
      .describe("The shim. The image or a `cloudInit` part installs any other than runc's."),
    options: v
      .map(z.string(), z.union([z.string(), z.number(), z.boolean()], "Use a text, a number, true or false."))
      .default({})
      .describe("The shim's options, such as `BinaryName`."),
  }),
);
