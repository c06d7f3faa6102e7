# shellcheck shell=bash
# How a boot tells the stack what it is doing: lines on the console, which Nova's console log returns.

# The console is opened for each message, because the login prompt hangs up older handles.
log_console() {
  local line message=$'\n'
  for line; do message+="openstack-k8s: $line"$'\n'; done
  # With no serial port the write fails. The message then goes to cloud-init's log or the journal.
  printf %s "$message" 2> /dev/null > /dev/console || printf %s "$message" >&2
}

print_last_lines() { # FILE; prints them with every secret taken out
  local secret lines
  lines=$(tr '\r\0' '\n' < "$1" | grep -av '^\s*$' | tail -n 12)
  for secret in "${SECRETS[@]}"; do lines=${lines//"$secret"/***}; done
  cut -c-300 <<< "$lines"
}

# run_step NAME COMMAND...: runs the command with a log of its own, and reports a failure at once.
run_step() {
  local log=$LOGS/$1.log lines
  log_console "start $1"
  # In the background, since bash ignores `set -e` in whatever runs as a condition.
  "${@:2}" &> "$log" &
  if wait $!; then
    log_console "end $1"
  else
    mapfile -t lines < <(print_last_lines "$log")
    log_console "${lines[@]/#/log $1 }" "failed $1"
    return 1
  fi
}

wait_for_processes() { # PID...; fails if any of them does
  local pid
  for pid; do wait "$pid"; done
}
