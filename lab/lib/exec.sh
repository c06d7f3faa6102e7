# shellcheck shell=bash
# The environment of `lab exec`.

# The engine looks for each plugin under the very version that the program's SDK names.
install_plugins() {
  local plugin version directory
  while read -r plugin version; do
    directory=$PULUMI_HOME/plugins/resource-$plugin-v$version
    [[ ! -e $directory/pulumi-resource-$plugin ]] || continue
    mkdir -p "$directory"
    ln -sf "$state/pulumi-release/plugins/pulumi-resource-$plugin" "$directory/"
  done < <(
    echo openstack 5.7.0 # which the program asks for in place of its SDK's version
    echo openstack 5.5.1 # which the states in test/live/releases name
    jq -r '.pulumi | "\(.name) \(.version)"' "$root"/node_modules/@pulumi/{kubernetes,random}/package.json
  )
}

use_pulumi() {
  if [[ -n ${LAB_PULUMI:-} ]]; then
    [[ -x $LAB_PULUMI && $LAB_PULUMI == /*/pulumi ]] ||
      die "LAB_PULUMI must be the full path of a program named pulumi, not $LAB_PULUMI."
    PATH=${LAB_PULUMI%/*}:$PATH
  else
    [[ -e $state/pulumi-release ]] || die "This lab was started with LAB_PULUMI. Set that, or run \`lab up\` without it."
    PATH=$state/pulumi-release/bin:$PATH
    export PULUMI_HOME=$state/pulumi-home
    install_plugins
  fi
  unset PULUMI_CONFIG_PASSPHRASE_FILE
  export PULUMI_BACKEND_URL=file://$state/pulumi PULUMI_CONFIG_PASSPHRASE=lab \
    PULUMI_SKIP_UPDATE_CHECK=true PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true
}

# The caller's credentials are for some real cloud, and its proxies cannot be reached from the lab.
use_cloud() {
  local cloud=demo clouds=$state/code/cloud/clouds.yaml
  if grep -qxF "  ${OS_CLOUD:-}:" "$clouds"; then cloud=$OS_CLOUD; fi
  unset "${!OS_@}" {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
  export OS_CLIENT_CONFIG_FILE=$clouds OS_CLOUD=$cloud
}

# lab_exec COMMAND...: replaces this shell.
lab_exec() {
  is_up || die "The lab is not up. Run: npm run lab -- up"
  "$root/scripts/with-node" true # installs what is missing, while there is still a network
  use_pulumi
  use_cloud
  export LAB_STATE=$state LAB_FILES=$state/files KUBECONFIG=$state/kubeconfig KUBECACHEDIR=$state/kubectl-cache
  export PATH=$lab/bin:$state/clients:$PATH
  # The lab's resolver replaces the host's in a mount namespace that ends with the command.
  # shellcheck disable=SC2016 # for the inner shell
  exec "$root/scripts/with-node" nsenter --net="/run/netns/$lab_name" unshare --mount --propagation slave \
    bash -c 'mount --no-mtab --bind -o ro "$0" /etc/resolv.conf && exec -- "$@"' "$lab/mirrors/resolv.conf" "$@"
}
