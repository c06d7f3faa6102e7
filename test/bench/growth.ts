/** Adding ten minions to 3+2, against adding one. */
import { up } from "../live/support/stack.ts";
import { measureScaleUp } from "./support/growth.ts";
import { withMinions } from "./support/stacks.ts";

export default async function (results, delayBoots) {
  await up();
  delayBoots();
  await measureScaleUp(results, (count) => withMinions(2 + count));
}
