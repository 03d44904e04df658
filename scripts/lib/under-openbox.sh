#!/usr/bin/env bash
# under-openbox.sh FINDING/reproduce.sh [PATH...]: runs it with --no-sandbox, as on a spare desktop
# with an ordinary window manager. Of the user's files it sees only the paths, which must be absolute.
set -euo pipefail

if [[ ${1-} != --inside ]]; then
    shown=()
    for path in "${@:2}"; do shown+=(--ro-bind "$path" "$path"); done
    # shellcheck source=scripts/lib/plain-sandbox.sh
    source "$(dirname "$0")/plain-sandbox.sh"
    enter_plain_sandbox --ro-bind "$0" /runner --ro-bind "$(dirname "$1")" /finding "${shown[@]}" \
        /bin/bash /runner --inside
fi

# The screen has another size than pixelfuzz's.
Xvfb :1 -screen 0 1600x1000x24 -dpi 96 -noreset 2>/dev/null &
until xdotool getmouselocation &>/dev/null; do sleep 0.1; done
openbox &>/dev/null &
until xdotool get_desktop &>/dev/null; do sleep 0.1; done
/finding/reproduce.sh --no-sandbox
