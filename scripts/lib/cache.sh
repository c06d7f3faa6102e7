# shellcheck shell=bash
# The cache outside the checkout, and the programs from conda-forge that it holds.

cache=${OPENSTACK_K8S_CACHE:-$HOME/.cache/openstack-k8s}
[[ $cache == /* ]] || cache=$PWD/$cache

die() {
  printf '%s\n' "$@" >&2
  exit 1
}

# lock_descriptor FD: waits for an exclusive lock on that open file, which lasts until it is closed.
lock_descriptor() {
  if command -v flock > /dev/null; then
    flock "$1"
  else # macOS and Git for Windows have perl, but no flock
    # shellcheck disable=SC2016 # for perl
    perl -MFcntl=:flock -e 'flock(STDIN, LOCK_EX) or die "flock: $!\n"' <&"$1"
  fi
}

# conda_prefix PACKAGE...: prints the directory that holds these packages, and installs them if it must.
conda_prefix() {
  local name="$*"
  local prefix=$cache/conda/${name//[^a-zA-Z0-9.]/-}
  if [[ ! -e $prefix/.complete ]]; then
    command -v micromamba > /dev/null ||
      die "micromamba is not on PATH. It is needed to install $name from conda-forge." \
        "Install it (https://mamba.readthedocs.io) and try again."
    mkdir -p "$cache/conda"
    (
      lock_descriptor 9 # micromamba's package directory takes one writer at a time
      [[ ! -e $prefix/.complete ]] || exit 0
      echo "Installing $name from conda-forge"
      rm -rf "$prefix"
      micromamba create --yes --quiet --root-prefix "$cache/conda/.root" --prefix "$prefix" \
        --override-channels --channel conda-forge "$@" && touch "$prefix/.complete"
    ) 9> "$cache/conda/.lock" >&2 || die "Could not install $name from conda-forge."
  fi
  echo "$prefix"
}
