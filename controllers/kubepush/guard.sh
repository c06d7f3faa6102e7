#!/bin/sh
# Runs beside the agent, and is stopped after it. The agent keeps touching a file in /paused for each container
# that it has paused. This resumes the container once the touching stops, whatever became of the agent.

ctr() { /host/bin/ctr --namespace k8s.io --timeout 10s "$@"; }

release() { # SECONDS since the last touch
  for mark in /paused/*; do
    [ -e "$mark" ] || continue
    touched=$(stat -c %Y "$mark") || continue
    [ $(($(date +%s) - touched)) -ge "$1" ] || continue
    tasks=$(ctr tasks list) || continue
    id=${mark##*/}
    if echo "$tasks" | grep -q "^$id .* PAUS"; then
      ctr tasks resume "$id" || continue
      echo "Resumed $id"
    fi
    rm -f "$mark"
  done
}

trap 'release 0; exit 0' TERM
while :; do
  release 5
  sleep 1 &
  wait $!
done
