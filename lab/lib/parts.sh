# shellcheck shell=bash
# Builds and caches the parts in lab/parts. A part is a script that defines:
#   build    a function that fills the directory $out, and starts in an empty scratch directory
#   needs    the parts that it reads, as ${built[NAME]}
#   inputs   the files and directories under lab/ that it reads; those in lib/ are sourced for it
# Its directory in the cache is named by a hash of the script, the inputs and the needed parts' hashes.

declare -A built=() needs_of=()

list_parts() { (cd "$lab/parts" && find . -name '*.sh' | sed 's|^\./||; s|\.sh$||' | LC_ALL=C sort); }

# locate_part NAME: works out ${built[NAME]}, whether or not that exists yet.
locate_part() {
  [[ -z ${built[$1]:-} ]] || return 0
  [[ -e $lab/parts/$1.sh ]] || die "The lab has no part named $1. It has:" "$(list_parts)"
  local needs=() inputs=() need hash
  # shellcheck source=/dev/null
  . "$lab/parts/$1.sh"
  needs_of[$1]=${needs[*]}
  for need in "${needs[@]}"; do locate_part "$need"; done
  hash=$(
    {
      hash_files "parts/$1.sh" "${inputs[@]}"
      for need in "${needs[@]}"; do echo "${built[$need]##*/}"; done
    } | sha256sum
  )
  built[$1]=$cache/parts/${1//\//-}-${hash:0:12}
}

hash_files() {
  (cd "$lab" && find "$@" -name __pycache__ -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum)
}

is_built() { [[ -e ${built[$1]}.complete ]]; }

# run_part NAME: the body of a build. It must run in a subshell that no `if` or `||` guards, for errexit.
run_part() {
  local needs=() inputs=() input out=${built[$1]}
  # shellcheck source=/dev/null
  . "$lab/parts/$1.sh"
  for input in "${inputs[@]}"; do
    # shellcheck source=/dev/null
    if [[ $input == lib/* ]]; then . "$lab/$input"; fi
  done
  rm -rf --one-file-system "$out" "$out.scratch"
  mkdir "$out" "$out.scratch"
  cd "$out.scratch" || exit
  umask 022
  build
  rm -rf --one-file-system "$out.scratch"
  touch "$out.complete"
}

# build_part NAME: waits for what it needs, then builds. Locks let several builds share a cache.
build_part() {
  local need log=${built[$1]}.log started status
  for need in ${needs_of[$1]}; do
    while [[ ! -e $progress/${need//\//-} ]] && ! is_built "$need"; do sleep 0.5; done
    is_built "$need" || return 1
  done
  exec 9> "${built[$1]}.lock"
  flock 9
  ! is_built "$1" || return 0
  started=$SECONDS
  log_status "building $1"
  (run_part "$1") > "$log" 2>&1 < /dev/null 9>&- &
  status=0
  wait $! || status=$?
  ((status == 0)) || die "Building $1 failed. The end of $log:" "$(tail -n 20 "$log")"
  log_status "built $1 in $((SECONDS - started)) s"
}

# build_parts NAME...: builds these and what they need, side by side.
build_parts() {
  local name missing=() progress
  for name; do locate_part "$name"; done
  for name in "${!built[@]}"; do is_built "$name" || missing+=("$name"); done
  ((${#missing[@]})) || return 0
  mkdir -p "$cache/parts"
  progress=$(mktemp -d)
  log_status "parts to build: ${#missing[@]} (logs in $cache/parts)"
  # Background jobs ignore Ctrl-C unless each has a process group of its own.
  local jobs=()
  set -m
  for name in "${missing[@]}"; do
    (
      set +m
      trap 'touch "$progress/${name//\//-}"' EXIT
      build_part "$name"
    ) &
    jobs+=($!)
  done
  set +m
  # KILL, because PID 1 of a namespace ignores gentler signals.
  trap 'kill -KILL -- "${jobs[@]/#/-}" 2> /dev/null || true; rm -rf "$progress"; exit 130' INT TERM HUP
  for name in "${jobs[@]}"; do wait "$name" || true; done
  trap - INT TERM HUP
  rm -rf "$progress"
  for name in "${missing[@]}"; do is_built "$name" || die "The lab is not built: $name is missing."; done
}
