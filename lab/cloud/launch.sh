#!/bin/bash
# launch.sh NAME STATE PARTS: as PID 1 of the cloud's new namespaces, gives it cgroups of its own, so that
# `lab down` can find all that it ever starts.
set -euo pipefail
# shellcheck source=lab/cloud/cgroups.sh
. "$(dirname "$0")/cgroups.sh"
name=$1 state=$2 parts=$3

read -r pid _ < /proc/self/stat # still the host's /proc
echo "$pid" > "$state/pid"
cgroups_enter "$name" "/run/$name/cgroups"
exec unshare --cgroup "$(dirname "$0")/init.sh" "$(realpath "$state/cloud-root")" "$state" "$parts" cloud/run.sh
