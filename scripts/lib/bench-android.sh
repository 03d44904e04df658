# shellcheck shell=bash disable=SC2154 # measure.sh sets the variables.
# The figures for Android, on a simulated phone behind the real adb and adbd. Source this file.

# with_phone COMMAND...: runs it with a new phone attached.
with_phone() {
    local folder
    folder=$(mktemp -d)
    chmod 755 "$folder"
    coproc PHONE { taskset -c "$core" scripts/lib/phones.sh "$folder" "$work/phone" "$work/without-vsock" 35; }
    local input=${PHONE[1]} process=$PHONE_PID
    read -r <&"${PHONE[0]}"
    ADB_SERVER_SOCKET=localfilesystem:$folder/adb "$@"
    exec {input}>&-
    wait "$process"
    rm -rf "$folder"
}

# milliseconds_of COMMAND...
milliseconds_of() {
    local began=${EPOCHREALTIME/[.,]/}
    "$@" >/dev/null
    echo $(((${EPOCHREALTIME/[.,]/} - began) / 1000))
}

replay_taps() {
    { echo 'pixelfuzz 1' && seq "$1" | sed "s/.*/tap $2/"; } >"$work/taps.pf"
    milliseconds_of pixelfuzz replay --android --pace 0 --settle 0 "$work/taps.pf" -- org.example.bank
}

# own_cost PLACE COMMANDS: the milliseconds for a tap, less those of its commands in a loop on the phone.
own_cost() {
    local whole start phone
    for _ in 1 2 3 4 5; do
        whole=$(replay_taps 1000 "$1") start=$(replay_taps 0 "$1")
        phone=$(milliseconds_of adb shell "for _ in \$(seq 1000); do $2; done >/dev/null 2>&1")
        echo "$(ratio "$whole - $start - $phone" 1000) $(ratio "$whole - $start" 1000)"
    done | sort -g | sed -n 3p
}

measure_cost() {
    local own all look='dumpsys window windows; dumpsys window displays' file=/data/local/tmp/dump
    read -r own all < <(own_cost '5 5' "input tap 5 68; $look")
    report "Our own ms for a tap at a point, of $all in all" "$own" '<=' 5
    read -r own all < <(own_cost '"Connect"' "input tap 500 400; $look; rm -f $file; uiautomator dump $file; cat $file; $look")
    report "Our own ms for a tap on a named widget, of $all in all" "$own" '<=' 5
}

fuzz_phone() {
    campaign "android-$1" -s "$1" -V 60 --android --pace 0 --settle 0 -- org.example.bank
    pixelfuzz triage "$results/android-$1" >/dev/null
    touch "$folder/1/trespass"
    report "Events that have gone astray, seed $1" "$(wc -l <"$folder/1/trespass")" == 0
}

bench_android() {
    local seed
    fetch_adbd
    gcc -O2 fixtures/android/*.c -lz -o "$work/phone"
    gcc fixtures/without_vsock.c -o "$work/without-vsock"
    with_phone measure_cost
    for seed in 1 2 3; do
        with_phone fuzz_phone "$seed"
        report "  Confirmed findings from 60 s of the simulated application" \
            "$(cat "$results/android-$seed"/default/findings/*/finding.json | grep -c '^  "confirmed": true')" == 4
        report "  Their actions, against the 7 of the shortest scripts" \
            "$(awk '/^  "actions":/ { sum += $2 } END { print sum }' "$results/android-$seed"/default/findings/*/finding.json)" == 7
    done
}
