# shellcheck shell=bash
# Cgroups for the cloud and for each server, on a hybrid host (v1 and `unified`) or one with v2 only.

cgroups_v2_only() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

# cgroups_delegate DIR: on v2, lets the children of DIR use every controller that it has.
cgroups_delegate() {
  local controllers controller
  read -ra controllers < "$1/cgroup.controllers"
  for controller in "${controllers[@]}"; do
    echo "+$controller" > "$1/cgroup.subtree_control" || true # kubelet names any that it misses
  done
}

# cgroups_enter NAME LIST: moves this shell into a new cgroup in every hierarchy, and records those in
# the file LIST. On v1 each is a child of the shell's own, so the caller's limits still bind it. On v2
# a cgroup with processes cannot pass controllers on, so the new one is a child of the root.
cgroups_enter() {
  local controller path parent file
  while IFS=: read -r _ controller path; do
    controller=${controller#name=}
    parent=/sys/fs/cgroup/${controller:-unified}${path%/}
    if cgroups_v2_only; then
      [[ -z $controller ]] || continue
      parent=/sys/fs/cgroup
      cgroups_delegate $parent
    fi
    mkdir "$parent/$1"
    echo "$parent/$1" >> "$2"
    if [[ $controller == cpuset ]]; then
      for file in cpuset.{cpus,mems}; do cat "$parent/$file" > "$parent/$1/$file"; done
    fi
    echo 0 > "$parent/$1/cgroup.procs"
  done <<< "$(< /proc/self/cgroup)"
}

# cgroups_mount DIR: in a new cgroup namespace, mounts every hierarchy. Each shows only its subtree.
cgroups_mount() {
  local controller dir
  if cgroups_v2_only; then
    mount -t cgroup2 cgroup2 "$1"
    return
  fi
  mount -t tmpfs -o mode=755 tmpfs "$1"
  while IFS=: read -r _ controller _; do
    dir=$1/${controller#name=}
    case $controller in
      '') mkdir "${dir}unified" && mount -t cgroup2 cgroup2 "${dir}unified" ;;
      name=*) mkdir "$dir" && mount -t cgroup -o "none,$controller" cgroup "$dir" ;;
      *) mkdir "$dir" && mount -t cgroup -o "$controller" cgroup "$dir" ;;
    esac
  done < /proc/self/cgroup
}

# cgroups_vacate_root: on v2, moves the namespace's only process to a leaf, so that servers get controllers.
cgroups_vacate_root() {
  cgroups_v2_only || return 0
  mkdir /sys/fs/cgroup/services
  echo 0 > /sys/fs/cgroup/services/cgroup.procs
}

# cgroups_remove LIST: ends every process in those cgroups, and removes them and the list.
cgroups_remove() {
  local dirs dir file busy deadline=$((SECONDS + 60))
  [[ -e $1 ]] || return 0
  mapfile -t dirs < <(tac "$1") # the unified hierarchy, which can kill, is last in the list
  while ((SECONDS < deadline)); do
    busy=false
    for dir in "${dirs[@]}"; do
      [[ -d $dir ]] || continue
      if [[ -e $dir/cgroup.kill ]]; then echo 1 > "$dir/cgroup.kill"; fi
      # A paused container does not die until it is thawed.
      while read -r file; do echo THAWED > "$file" || true; done < <(find "$dir" -name freezer.state)
      find "$dir" -depth -type d -delete || busy=true
    done 2> /dev/null
    if ! $busy; then
      rm "$1"
      return
    fi
    sleep 0.1
  done
  echo "Some cgroups in $1 are still busy" >&2
  return 1
}
