# The steps are performed by xdotool, on either kind of display.
command -v xdotool >/dev/null || refuse "This needs xdotool."
xdotool getmouselocation >/dev/null || exit 2
home='' log='' process='' owner='' window='' first='' file='' may_end='' bus='' is_detached='' strangers='' compositor=''
mapfile -d '' environment < <(env -0)
make_home
trap tidy EXIT
# Bash prints a notice of its own when a job dies of a signal that has no trap.
trap : ABRT BUS FPE ILL SEGV SYS TRAP

tidy() {
    disown -a
    has_our_home "$owner" && kill -KILL "$owner"
    has_our_home "$bus" && kill "$bus"
    has_our_home "$compositor" && kill "$compositor"
    rm -rf "$home" "$log"
}
in_status() { awk -v key="$1:" '$1 == key { print $2 }' "/proc/$owner/status"; }
# Chromium overwrites its environment, so a child counts too.
has_our_home() { grep -sqxzF "HOME=$home" "/proc/$1/environ" || grep -sqx "PPid:.$$" "/proc/$1/status"; }
# A window that names no process gets the benefit of the doubt.
is_ours() { has_our_home "$(process_of "$1" || echo "$process")"; }

start_bus() {
    export DBUS_SESSION_BUS_ADDRESS=unix:path=$home/bus XDG_DATA_HOME=$home/.local/share
    dbus-daemon --session --nofork --address="$DBUS_SESSION_BUS_ADDRESS" >>"$log" 2>&1 &
    bus=$!
    until [[ -S $home/bus ]]; do
        is_running "$bus" || verdict 2 "This needs dbus-daemon."
        sleep 0.1
    done
}

# Runs a command, and waits until its window has been active for three seconds.
start() {
    local before tries=0 calm=0
    before=$(active) strangers=$(managed)
    # As in the sandbox, addresses are not random. What freed memory does may depend on them.
    ! setarch -R true 2>/dev/null || set -- setarch -R "$@"
    "$@" >>"$log" 2>&1 &
    process=$! owner=$!
    while ((calm < 12)); do
        [[ -z $may_end ]] || { is_running "$process" && ((tries < 80)); } || judge
        ((++tries < 240)) || verdict 2 "No window became active. Is a window manager running?"
        sleep 0.25
        window=$(active)
        if [[ -z $window || $window == "$before" ]] || ! is_ours "$window"; then
            [[ -n $may_end ]] || is_running "$process" || wait "$process" || verdict 2 "The application has failed to start."
            calm=0
        elif [[ $window == "$first" ]]; then
            ((++calm))
        else
            first=$window calm=0
        fi
    done
    owner=$(process_of "$first") || owner=$process
    memory=$(in_status RssAnon)
    is_running "$process" || is_detached=1
    # Near the edge of the screen, menus would open the other way.
    put_in_corner "$first"
    await_rest
}

# Closes the application, and runs a command to start it again.
restart() {
    close_window && sleep 2
    await_rest
    if is_running "$owner"; then
        kill -KILL "$owner"
    elif [[ -z $is_detached ]]; then
        wait "$process" || (($? <= 128)) || judge
    fi
    soon has_no_window
    may_end=1 first='' is_detached=''
    start "$@"
}

# Waits a while for an application that is still at work.
await_rest() {
    for _ in {1..100}; do
        grep -sq '^State:.[RD]' "/proc/$owner"/task/*/status || return 0
        sleep 0.1
    done
}

# Comes before each step, and sees to it that no key goes to another program.
after() {
    sleep "$1"
    [[ $1 == 0* ]] || await_rest
    is_running "$owner" || judge
    window=$(active) || window=$first
    is_ours "$window" || ! is_running "$owner" || verdict 2 "Another program's window has become active."
}

# Gives the active window the size that it had, since many take theirs from the screen.
fit() {
    [[ $(size "$window") != "$1x$2" ]] || return 0
    resize "$1" "$2" && sleep 1
    [[ $(size "$window") == "$1x$2" ]] || unmaximize "$1" "$2"
    await_rest
}

# Takes WIDTH,HEIGHT,X,Y for each window, the active one first. Window managers differ in which one
# they make active, so each goes to the window that is nearest to it in size.
arrange() {
    local all index other width height x y chosen=()
    all=$(for other in $(managed | grep -vxFf <(echo "$strangers")); do
        ! is_ours "$other" || echo "$other $(size "$other" | tr x ' ')"
    done)
    while read -r _ index other; do
        [[ -v chosen[index] || " ${chosen[*]} " == *" $other "* ]] || chosen[index]=$other
    done < <(awk -v places="$*" -v active="$window" 'NF == 3 {
        for (i = split(places, place, " "); i > 0; i--) {
            split(place[i], size, ",")
            print ((size[1] - $2) ^ 2 + (size[2] - $3) ^ 2) * 2 + ((i == 1) != ($1 == active)), i, $1
        } }' <<<"$all" | sort -g)
    for ((index = $#; index > 0; index--)); do
        [[ -v chosen[index] ]] || continue
        IFS=, read -r width height x y <<<"${!index}"
        window=${chosen[index]}
        fit "$width" "$height"
        move "$window" "$x" "$y"
    done
    [[ $window == "$(active)" ]] || { activate && sleep 0.5; }
}

# Runs a driver. It may look for its input in the campaign's file, which the first word names.
drive() {
    # shellcheck disable=SC2154 # sandbox.sh sets it.
    if [[ $stage == inside ]]; then install -D "$file" "$1" 2>/dev/null; elif [[ -w $1 ]]; then cp "$file" "$1"; fi
    [[ -e $XAUTHORITY ]] || { XAUTHORITY=$home/.Xauthority && touch "$XAUTHORITY"; }
    PIXELFUZZ_INPUT=$file "${@:2}"
}

# Whether memory that is used after it was freed still holds its old contents is a matter of chance.
again_with() {
    [[ -z ${POISON-} ]] || return 0
    echo "It has not shown. Trying again, with freed memory overwritten." >&2
    tidy
    # The next window may get the number of the last, so that must be gone.
    soon has_no_window
    sleep 1
    # shellcheck disable=SC2154 # sandbox.sh sets it.
    exec env -i "${environment[@]}" POISON=1 "$@" "$BASH" "$self"
}

# Each of these succeeds if its kind of bug has shown.
has_crashed() {
    # Once a launcher has left, nobody tells how the application ends.
    [[ -z $is_detached ]] || { sleep 3 && ! is_running "$owner"; return; }
    for _ in {1..50}; do is_running "$process" && sleep 0.1; done
    ! is_running "$process" && ! wait "$process"
}
has_no_window() { ! managed | grep -qxF "$first"; }
has_logged() { grep -qF -- "$1" "$log"; }
soon() {
    for _ in {1..100}; do
        "$1" && return
        sleep 0.1
    done
    false
}
has_swollen() { (($(in_status RssAnon) - memory > 1 << 20)); }
has_multiplied() { (($(grep -slxzF "HOME=$home" /proc/[0-9]*/environ | wc -l) > 256)); }
has_filled_home() { (($(du -sk "$home" | cut -f1) > 1 << 20)); }
has_filled_screen() { (($(all_windows | wc -l) > 1000)); }
# A main loop that is alive wakes up for the pointer, and goes back to sleep.
# In Java that loop has a thread of its own, which the machine stops now and then even while it is busy.
has_frozen() {
    local sleeps later name owner=$owner pauses=0
    name=$(grep -sl '^AWT-EventQueue' "/proc/$owner"/task/*/comm | head -1)
    [[ -z $name ]] || { name=${name%/comm} && owner=${name#/proc/} pauses=9; }
    sleep 1
    sleeps=$(in_status voluntary_ctxt_switches) || return
    for step in {1..20}; do point $((step % 2 * 60 - 30)) 30 sleep 0.25; done
    later=$(in_status voluntary_ctxt_switches) && ((later - sleeps <= pauses))
}
