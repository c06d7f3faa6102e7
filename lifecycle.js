// `openstack-k8s/lifecycle`, which every stack's state imports. A checkout runs its sources; Node.js strips no types
// inside node_modules, so an installed package runs its build.
const isInstalled = import.meta.url.includes("/node_modules/");
const entry = isInstalled ? "./dist/components/provider/dispatch.js" : "./components/provider/dispatch.ts";

export const { check, create, read, update, remove } = await import(entry);
