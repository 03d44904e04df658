#!/usr/bin/env bash
# phones.sh FOLDER STAND_INS WITHOUT_VSOCK API...: runs a simulated phone for each API level, behind the
# real adbd and a real adb server, until its standard input ends. The programs are those of fixtures/.
#
# FOLDER is new and absolute. Once `ready` is printed, ADB_SERVER_SOCKET=localfilesystem:FOLDER/adb reaches
# the server. Phone N is 127.0.0.1:600N, and keeps its files in FOLDER/N. Each line that is written to
# FOLDER/N/cable pulls that, or plugs it in again. fixtures/android/phone.h lists the other files.
#
# adbd gives a shell to whoever connects, and the stand-in for uiautomator2 listens too. So they have no
# privileges, no network, no vsock and none of the user's files.
set -euo pipefail

if [[ $1 != --inside ]]; then
    folder=$1 as_nobody=()
    mkdir -p "$folder/bin"
    cp "$0" "$folder/runner"
    cp "$2" "$folder/stand-ins"
    cp "$3" "$folder/without-vsock"
    cp -rH "$(dirname "$0")/../../target/adbd" "$folder"
    for name in $("$2"); do ln -s ../stand-ins "$folder/bin/$name"; done
    if [[ $EUID == 0 ]]; then
        chown -R 65534:65534 "$folder"
        as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    fi
    exec "${as_nobody[@]}" bwrap --unshare-all --die-with-parent --new-session --clearenv --setenv PATH "$folder/bin:/usr/bin" \
        --setenv HOME /tmp --ro-bind /usr /usr --ro-bind /etc /etc --ro-bind /usr/bin/mksh "$(realpath /bin/sh)" \
        --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dev /dev --proc /proc \
        --tmpfs /tmp --dir /data/local/tmp --bind "$folder" "$folder" --chdir "$folder" \
        ./without-vsock /bin/bash runner --inside "${@:4}"
fi

run_phone() {
    local daemon
    while true; do
        PHONE=$PWD/$1 ADBD_PORT=600$1 LD_LIBRARY_PATH=$(echo "$PWD"/adbd/usr/lib/*/android) \
            adbd/usr/lib/android-sdk/platform-tools/adbd &
        daemon=$!
        read -r -u 3
        kill -KILL "$daemon"
        wait "$daemon" || true
        read -r -u 3
    done 3<>"$1/cable"
}

export ADB_SERVER_SOCKET=localfilesystem:$PWD/adb
adb nodaemon server </dev/null &>server.log &
until [[ -S adb ]]; do sleep 0.05; done
number=0
for api in "${@:2}"; do
    mkdir $((++number))
    echo "$api" >$number/api
    printf PKorg.example.bank >$number/base.apk
    mkfifo $number/cable
    run_phone $number </dev/null &>$number/adbd.log &
    until adb connect 127.0.0.1:600$number | grep -q 'connected to'; do sleep 0.05; done
    adb -s 127.0.0.1:600$number wait-for-device
done </dev/null
echo ready
cat >/dev/null
