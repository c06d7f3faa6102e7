# The databases and keys of an empty cloud, made by running one for a moment in namespaces of its own.
needs=(cloud-root)
inputs=(cloud/{cgroups.sh,clouds.yaml,configure.sh,init.sh,ovn.sh,seed.py,seed.sh,seed.sql,services.sh})

build() {
  unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child \
    "$lab/cloud/init.sh" "${built[cloud-root]}" "$PWD" "$cache/parts" cloud/seed.sh
  mv mysql keystone glance ovn "$out/"
}
