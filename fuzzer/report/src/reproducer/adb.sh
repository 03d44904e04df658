# Shows a bug with adb alone, on the only Android device or the one in ANDROID_SERIAL. Its display
# must have the size and the density in finding.json. --clear first deletes the application's data.
# It exits with 1 if the bug shows, with 0 if not, and with 2 if it cannot tell.
set -u
exec </dev/null
adb get-state >/dev/null || exit 2
package='' event='' windows='' come_back='' restore='' mark=reproduce-$$-$RANDOM log=$(mktemp)

verdict() { echo "$2" && exit "$1"; }
has_shown() { sed -n "/$mark/,\$p" "$log" | grep -Eq "($event).*[ ,]${package}[,:]"; }
is_in_front() {
    adb shell "$windows" | awk -v own=" package=$package " '/^ *Window #/ { name = $3 }
        /mOwnerUid=/ && index($0, own) { focuses["mCurrentFocus=" name] }
        $1 in focuses { found = 1 } END { exit !found }'
}

start() {
    local name value
    for name in user_rotation accelerometer_rotation; do
        value=$(adb shell settings get system $name | tr -cd 0-9)
        if [[ $value ]]; then restore+="settings put system $name $value;"; else restore+="settings delete system $name;"; fi
    done
    adb shell logcat -b main -b crash -b events -v threadtime -T 1 -s pixelfuzz AndroidRuntime:E am_crash am_anr >"$log" &
    logcat=$!
    trap 'kill "$logcat"; rm "$log"; adb shell "$restore" >/dev/null' EXIT
    adb shell 'input keyevent KEYCODE_WAKEUP; wm dismiss-keyguard'
    if [[ $2 == --clear ]]; then adb shell pm clear "$package"; else adb shell am force-stop "$package"; fi >/dev/null
    for _ in {1..20}; do
        grep -q "$mark" "$log" || { adb shell log -p e -t pixelfuzz "$mark" && sleep 0.3; }
    done
    grep -q "$mark" "$log" || verdict 2 "The device's log cannot be read."
    ! adb shell "$1" 2>&1 | grep ^Error || verdict 2 "The application has failed to start."
}

# Has a permission that is about to be revoked granted again at the end.
keep_permission() {
    adb shell dumpsys package "$package" | grep -F " $1: granted=true" >/dev/null || return 0
    restore+="pm grant $package $1;"
}

# Comes before each step, and sees to it that no tap goes to another application or to the keyboard.
after() {
    local way
    sleep "$1"
    [[ -z $event ]] || ! has_shown || judge
    for way in 'input keyevent KEYCODE_BACK' "$come_back"; do
        is_in_front || { adb shell "$way" >/dev/null && sleep 1; }
    done
    is_in_front || verdict 2 "Another application stays in front."
    ! adb shell dumpsys input_method | grep -q mInputShown=true || { adb shell input keyevent KEYCODE_BACK && sleep 1; }
}

judge() {
    [[ -n $event ]] || verdict 2 "Look at the screen, and compare it with steps.txt."
    # Android finds that an application does not respond only if an event waits for it.
    has_shown || ! is_in_front || timeout 10 adb shell input keyevent KEYCODE_UNKNOWN
    for _ in {1..10}; do
        ! has_shown || verdict 1 Reproduced.
        sleep 0.5
    done
    verdict 0 "Not reproduced."
}
