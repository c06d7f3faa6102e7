# shellcheck shell=bash
# Starts and stops the lab. A machine has one for each LAB_NAME: $record says where its state is.
# shellcheck source=lab/cloud/cgroups.sh
. "$lab/cloud/cgroups.sh"

[[ ${LAB_NAME:-} =~ ^[a-z0-9]{0,20}$ ]] || die "LAB_NAME must be up to 20 lowercase letters and digits, not $LAB_NAME."
lab_name=openstack-k8s-lab${LAB_NAME:+-$LAB_NAME} # of the network namespace and the cgroups
record=/run/$lab_name
own_state=$cache/state${LAB_NAME:+-$LAB_NAME}
state=$own_state
if [[ -L $record/state ]]; then state=$(readlink "$record/state"); fi

is_alive() { [[ -s $state/pid ]] && grep -qsE "^0::.*/$lab_name(/|$)" "/proc/$(< "$state/pid")/cgroup"; }
any_lab_exists() { compgen -G '/run/netns/openstack-k8s-lab*' > /dev/null; }
is_up() { [[ -e $state/ready ]] && is_alive; }

# One `up` or `down` at a time, until this shell closes descriptor 8.
lock_lab() {
  exec 8> "$record.lock"
  flock 8
}

# The cache directories of the built parts that may hold downloads, images, clients or VM disks.
list_published_parts() {
  local part
  for part in $(list_parts | grep -E '^(mirrors|images|extras)/'); do
    locate_part "$part"
    if is_built "$part"; then echo "${built[$part]}"; fi
  done
}

# Links the mirrors' contents into the state, where tests may change them and push images without harm to
# the cache. It does so once for each part, so it does not undo such a change.
publish_mirrors() {
  local part directory
  mkdir -p "$state"/{clients,files,published,registry/docker/registry/v2}
  while read -r part; do
    [[ ! -e $state/published/${part##*/} ]] || continue
    for directory in "$part"/{clients,files,vm}; do
      if [[ -d $directory ]]; then cp -rs --remove-destination "$directory" "$state/"; fi
    done
    if [[ -d $part/blobs ]]; then
      cp -rs --remove-destination "$part/blobs" "$state/registry/docker/registry/v2/"
      cp -r "$part/repositories" "$state/registry/docker/registry/v2/"
    fi
    part=${part##*/}
    rm -f "$state/published/${part%-*}"-????????????
    touch "$state/published/$part"
  done < <(list_published_parts)
}

# All that can change under a running lab.
publish() {
  publish_mirrors
  ln -sfT "${built[node-image]}" "$state/node-image"
  if [[ -z ${LAB_PULUMI:-} ]]; then ln -sfT "${built[pulumi]}" "$state/pulumi-release"; fi
  if [[ -v LAB_BOOT_DELAY || ! -e $state/boot-delay ]]; then echo "${LAB_BOOT_DELAY:-0}" > "$state/boot-delay"; fi
}

compute_cloud_fingerprint() { hash_files cloud mirrors && echo "${built[cloud-databases]##*/}"; }

stop_cloud() {
  cgroups_remove "$record/cgroups"
  if [[ -e /run/netns/$lab_name ]]; then ip netns delete "$lab_name"; fi
  rm -rf --one-file-system "$state" "$record"
  state=$own_state
}

start_cloud() {
  stop_cloud
  mkdir -p "$record" "$state"/{code,hosts,log,pulumi}
  ln -s "$state" "$record/state"
  cp -r "$lab"/{cloud,mirrors} "$state/code/" # a copy, so that the lab outlives this checkout
  sed -i "s|/state/ca.crt|$state/ca.crt|" "$state/code/cloud/clouds.yaml"
  cp -a "${built[cloud-databases]}/." "$state/"
  ln -s "${built[cloud-root]}" "$state/cloud-root"
  compute_cloud_fingerprint > "$state/fingerprint"
  publish

  ip netns add "$lab_name" # sealed: nothing ever links it to another namespace of the host
  setsid nsenter --net="/run/netns/$lab_name" unshare --mount --pid --uts --ipc --fork \
    "$state/code/cloud/launch.sh" "$lab_name" "$state" "$cache/parts" < /dev/null &> "$state/log/init.log" 8>&- &
  until [[ -e $state/ready ]]; do
    kill -0 $! 2> /dev/null ||
      die "The cloud did not start. Its logs are in $state/log; init.log ends:" "$(tail "$state/log/init.log")"
    sleep 0.2
  done
}

lab_up() {
  lock_lab
  if is_up; then
    [[ $state == "$own_state" ]] || die "A lab is running from another cache, $(dirname "$state"). Run \`lab down\` first."
    publish
    compute_cloud_fingerprint | cmp -s - "$state/fingerprint" ||
      log_status "lab/cloud or lab/mirrors has changed; that takes effect after \`lab down\`"
    log_status "the lab is already up"
  else
    local started=$SECONDS
    log_status "starting OpenStack and the mirrors"
    start_cloud
    log_status "the lab is up after $((SECONDS - started)) s"
  fi
  exec 8>&-
}
