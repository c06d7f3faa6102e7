# shellcheck shell=bash
# Runs the user's cloud-init parts as boot steps, and resumes after the reboots that they request.
STATE=/var/lib/openstack-k8s
CLOUD_INIT_OUTPUT=/var/log/cloud-init-output.log
CLOUD_INIT_STATUS=/var/lib/cloud/data/status.json
# shellcheck disable=SC1091
. "$CONFIG/user-parts.env"

# cloud-init ignores a script's exit status and does not resume after a reboot, so the scripts leave its directory.
collect_user_scripts() { # DIRECTORY
  local script
  install -d -m 700 "$STATE" "$STATE/scripts" "$STATE/started"
  for script in "$1"/user-*; do
    [[ ! -e $script ]] || mv "$script" "$STATE/scripts/"
  done
  if [[ $RUNCMD_SEPARATOR && -e $1/runcmd ]]; then
    awk -v prefix="$STATE/scripts/runcmd-" -v separator="$RUNCMD_SEPARATOR" \
      '$0 == separator { count++; $0 = "#!/bin/sh" } { print > (prefix (count + 0)) }' "$1/runcmd"
    chmod 700 "$STATE"/scripts/runcmd-*
    rm "$1/runcmd"
  fi
  touch "$STATE/boot-pending"
}

# From here on, a reboot does not run the boot script again.
disable_resume() {
  rm -f "$STATE/boot-pending"
  sync "$STATE"
}

# The status covers only the current boot. The output covers earlier ones, back to the run that built the image.
check_cloud_init_errors() { # PATTERN
  local status=0
  grep -aE -m 1 -B 9 -e "$1" < <(tac "$CLOUD_INIT_OUTPUT" 2> /dev/null |
    awk '/^Cloud-init .* finished at / { count++ } count < 2' | tac) && status=1
  grep -sE -e "$1" "$CLOUD_INIT_STATUS" && status=1
  return $status
}

# In the order in which a request moves on: scheduled, delayed by an inhibitor, queued.
is_reboot_pending() {
  local login=org.freedesktop.login1
  [[ -e /run/systemd/shutdown/scheduled ]] ||
    [[ $(busctl --timeout 5 get-property $login /org/freedesktop/login1 $login.Manager PreparingForShutdown 2>&1) == "b true" ]] ||
    [[ $(systemctl list-jobs shutdown.target) == *shutdown.target* ]]
}

exit_if_rebooting() { if is_reboot_pending; then exit_for_reboot; fi; }

exit_for_reboot() {
  log_console "start reboot"
  exit 0
}

# In a foreground subshell, because bash then defers the TERM trap: a script that calls `reboot` runs to its end.
run_user_step() ( # NAME COMMAND...
  run_step "$@" || { disable_resume && exit 1; }
)

run_user_parts() {
  local index name
  trap '(($? == 0)) || { disable_resume; log_console "failed boot"; }' EXIT
  trap exit_for_reboot TERM
  log_console "end reboot"
  if [[ ! -e $STATE/checked ]]; then
    for index in "${!CHECK_NAMES[@]}"; do
      run_user_step "${CHECK_NAMES[index]}" check_cloud_init_errors "${CHECK_PATTERNS[index]}"
    done
    touch "$STATE/checked"
  fi
  exit_if_rebooting
  for index in "${!SCRIPT_NAMES[@]}"; do
    name=${SCRIPT_NAMES[index]}
    # A script starts only once: one that forces a reboot never returns.
    if [[ -e $STATE/started/$name ]]; then
      log_console "end $name"
    else
      touch "$STATE/started/$name"
      run_user_step "$name" "$STATE/scripts/${SCRIPT_FILES[index]}"
      exit_if_rebooting
    fi
  done
}
