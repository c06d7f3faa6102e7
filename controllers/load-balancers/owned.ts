import {
  getNamespacedName,
  getObjectName,
  type KubeObject,
  type Kubernetes,
} from "../../components/clients/kubernetes/client.ts";
import { CLAIM_LABEL } from "../../components/contracts/traffic.ts";
import type { Manifest } from "../../components/manifests/builders.ts";
import { runAllSequentially } from "./report.ts";

export const hasClaimLabel = ({ metadata }: KubeObject): boolean => metadata?.labels?.[CLAIM_LABEL] !== undefined;

/** The objects of one kind that claims own. */
export class OwnedCollection {
  readonly #kube: Kubernetes;
  readonly #kind: string;
  readonly #collection: string;
  readonly #listCurrent: () => KubeObject[];
  /** For each object, what was last applied and the version that it was applied to. */
  #applied = new Map<string, string>();

  constructor(kube: Kubernetes, kind: string, collection: string, listCurrent: () => KubeObject[]) {
    [this.#kube, this.#kind, this.#collection, this.#listCurrent] = [kube, kind, collection, listCurrent];
  }

  /** Applies the `manifests` of this kind, and deletes every other object that has the claim label. */
  async sync(manifests: readonly Manifest[]): Promise<void> {
    const current = new Map(this.#listCurrent().map((object) => [getNamespacedName(object), object]));
    const desired = new Map(
      manifests.filter(({ kind }) => kind === this.#kind).map((it) => [getNamespacedName(it), it]),
    );
    const previouslyApplied = this.#applied;
    this.#applied = new Map();
    await runAllSequentially([...new Set([...current.keys(), ...desired.keys()])], async (key) => {
      const [object, manifest] = [current.get(key), desired.get(key)];
      if (object && !hasClaimLabel(object)) return;
      if (!manifest) return this.#kube.delete(`${this.#collection}/${getObjectName(object ?? {})}`);
      const { uid, generation, resourceVersion } = object?.metadata ?? {};
      const state = JSON.stringify([uid, generation ?? resourceVersion, manifest]);
      if (!object || previouslyApplied.get(key) !== state) await this.#kube.apply(this.#collection, manifest);
      this.#applied.set(key, state);
    });
  }
}
