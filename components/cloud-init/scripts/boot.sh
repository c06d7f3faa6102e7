#!/bin/bash
# A node's first boot: install, wait for the bootstrap token, join.
# shellcheck disable=SC1090,SC1091,SC2034
set -euo pipefail
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
CONFIG=/etc/openstack-k8s LIB=/usr/local/lib/openstack-k8s
LOGS=/var/log/openstack-k8s WORK=/var/tmp/openstack-k8s RUN=/run/openstack-k8s
. "$LIB/report.sh"
trap '(($? == 0)) || log_console "failed boot"' EXIT
install -d -m 700 "$LOGS" "$WORK" "$RUN"

. "$CONFIG/node.env"
. "$LIB/install.sh"
. "$LIB/join.sh"

ARCH=$(dpkg --print-architecture) || run_step check-image reject_image
if [[ -e $CONFIG/user-parts.env ]]; then
  . "$LIB/user-parts.sh"
  run_user_parts
fi
install_all
[[ ! -e $CONFIG/user-parts.env ]] || disable_resume
if [[ $ROLE == control-plane ]]; then
  . "$LIB/control-plane.sh"
  become_control_plane
else
  run_step await-admission await_token
  run_step join join_minion
fi
chmod 600 /var/lib/kubelet/config.yaml /etc/systemd/system/kubelet.service
log_console "done"
# The end of a boot unit would kill it.
[[ ! -v CRICTL_PID ]] || wait "$CRICTL_PID" || true
