/** One bundle serves both workloads. */
import { requireEnv } from "../runtime.ts";
import { runAgent } from "./agent.ts";
import { runDispatcher } from "./dispatcher.ts";

void (requireEnv("ROLE") === "agent" ? runAgent() : runDispatcher());
