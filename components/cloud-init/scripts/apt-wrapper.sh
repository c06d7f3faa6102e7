#!/bin/bash
# Runs apt-get so that `update` needs no source index, and skips the suites that an archive does not serve: stock
# images also list updates, security and backports. Usage: apt-get ARGUMENT...
set -uo pipefail
[[ " $* " == *" update "* ]] || exec "$@"

output=$(LC_ALL=C "$@" --option Acquire::IndexTargets::deb-src::Sources::DefaultEnabled=false 2>&1)
status=$?
echo "$output"
missing_count=$(grep -cE '^E: The repository .* (does not have|no longer has) a Release file' <<< "$output")
error_count=$(grep -c '^E: ' <<< "$output")
# After a missing Release file, apt reports other failed downloads only in its progress lines.
failed_count=$(grep -c '^Err:' <<< "$output")
fetched_count=$(grep -cE '^(Get|Hit):[0-9]+ [a-z]+://' <<< "$output")
((fetched_count > 0 && missing_count > 0 && error_count == missing_count && failed_count == missing_count)) || exit "$status"
