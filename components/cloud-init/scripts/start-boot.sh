#!/bin/bash
# On a node with parts of the user's, the boot is a unit that starts once cloud-init has finished.
# shellcheck disable=SC1091,SC2034
set -euo pipefail
CONFIG=/etc/openstack-k8s LIB=/usr/local/lib/openstack-k8s

. "$LIB/report.sh"
trap '(($? == 0)) || log_console "failed boot"' EXIT
. "$LIB/user-parts.sh"
collect_user_scripts "${0%/*}"
systemctl --quiet enable openstack-k8s-boot.service
systemctl --no-block start openstack-k8s-boot.service
