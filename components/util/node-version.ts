/** Each entry point imports this first. npm only warns of `engines`, and an older Node.js would fail in mid-run. */
const MIN_NODE_MAJOR = 26;

if (Number.parseInt(process.versions.node, 10) < MIN_NODE_MAJOR) {
  throw new Error(
    `openstack-k8s needs Node.js ${MIN_NODE_MAJOR} or later, and ${process.execPath} is ${process.versions.node}. Put a newer one first on PATH.`,
  );
}
