#!/usr/bin/env bash
# plain-replay.sh SCRIPT PICTURE APPLICATION: performs a script with xdotool, in real time and with
# nothing of pixelfuzz, and saves the last screen. It knows `click X Y`, `key` and `type`.
set -euo pipefail

if [[ ${1-} != --inside ]]; then
    : >"$2"
    # shellcheck source=scripts/lib/plain-sandbox.sh
    source "$(dirname "$0")/plain-sandbox.sh"
    enter_plain_sandbox --ro-bind "$0" /replay --ro-bind "$1" /script --bind "$2" /picture \
        /bin/bash /replay --inside "$3"
fi

export LANG=C.UTF-8 TZ=UTC
# The settings that decide how windows look in pixelfuzz's sandbox.
export GSK_RENDERER=cairo GSETTINGS_BACKEND=memory DBUS_SESSION_BUS_ADDRESS=disabled: GTK_A11Y=none
calm=$'gtk-enable-animations=0\ngtk-cursor-blink=0'
echo "$calm" >~/.gtkrc-2.0
for version in 3.0 4.0; do
    mkdir -p ~/.config/gtk-$version
    printf '[Settings]\n%s\n' "$calm" >~/.config/gtk-$version/settings.ini
done

Xvfb :1 -screen 0 1280x900x24 -dpi 96 -noreset -nocursor -r 2>/dev/null &
until xdotool mousemove 0 0 2>/dev/null; do sleep 0.1; done
"$2" >/dev/null 2>&1 &

# Puts each new window where pixelfuzz's window manager would, and focuses it.
manage() {
    local window
    for window in $(xwininfo -root -children | awk '/^ +0x/ { print $1 }' | tac); do
        xwininfo -id "$window" | awk '/Width:/ { wide = $2 > 11 } /IsViewable/ { shown = 1 }
            /Override Redirect State: no/ { managed = 1 } END { exit !(wide && shown && managed) }' || continue
        [[ " $known " == *" $window "* ]] && continue
        known+=" $window"
        xdotool windowmove "$window" 20 20 windowraise "$window" windowfocus "$window"
        sleep 3
    done
}
known=
for _ in {1..20}; do
    sleep 1
    manage
    [[ -n $known ]] && break
done

while read -r verb first second; do
    case $verb in
    click) xdotool mousemove $((20 + first)) $((20 + second)) sleep 0.1 click 1 ;;
    key) xdotool key "$first" ;;
    type) xdotool type -- "$(tr -d '"' <<<"$first${second:+ $second}")" ;;
    *) continue ;;
    esac
    sleep 1
    manage
done </script
sleep 2
import -window root png:/picture
