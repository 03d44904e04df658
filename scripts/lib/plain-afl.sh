#!/usr/bin/env bash
# plain-afl.sh TOOL ARGUMENT...: runs one of AFL++'s tools in a sandbox, with its input file in memory.
set -euo pipefail
# shellcheck source=scripts/lib/plain-sandbox.sh
source "$(dirname "$0")/plain-sandbox.sh"
work=$(cd "$(dirname "$0")/../.." && pwd)/target/bench
enter_plain_sandbox --bind "$work" "$work" --setenv AFL_TMPDIR /tmp --setenv AFL_NO_UI 1 --setenv AFL_NO_AFFINITY 1 \
    --setenv AFL_SKIP_CPUFREQ 1 --setenv AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES 1 "$@"
