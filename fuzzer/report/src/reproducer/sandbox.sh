# Shows a bug without pixelfuzz. It exits with 1 if the bug shows, with 0 if not, and with 2 if it
# cannot tell. The program runs in a sandbox of bubblewrap, without a network, and on a display of
# its own if it needs one. Whatever it changes in your files is thrown away.
usage='Options:
  --watch          Show that display in a window. This needs Xephyr. Keep your pointer out of it.
  --expose PATH    Show one more file or folder to the program. It may be repeated.
  --allow-network  Let the program use your network.
  --no-sandbox     Run it unprotected, on your real files and on the display in DISPLAY.'
set -u
# The script starts itself anew at each step into the sandbox.
self=$(realpath "$0") stage=${REPRODUCE_STAGE-} scratch=${REPRODUCE_SCRATCH-}
declare -A view=() values=()
ways=() lacking=() options=() has_display='' watches='' has_network='' had_network='' viewer='' layers=0

refuse() { printf '%s\n' "$@" >&2 && exit 2; }
# Within the sandbox a verdict has a status that no failure of bubblewrap has.
finish() { [[ $stage == inside ]] && exit $((100 + $1)) || exit "$1"; }
is_running() { [[ $(cut -d')' -f2 "/proc/$1/stat" 2>/dev/null) == " "[^Z]* ]]; }

# Puts the value of a variable, which may be a secret and so is not in this file, into `values`.
require_variable() {
    local pair pairs
    mapfile -d '' pairs < <(
        env -0
        [[ -z ${AFL_TARGET_ENV-} ]] || xargs printf '%s\0' <<<"$AFL_TARGET_ENV"
        [[ -z ${AFL_PRELOAD-} ]] || printf 'LD_PRELOAD=%s\0' "$AFL_PRELOAD"
    )
    for pair in "${pairs[@]}"; do [[ $pair != "$1="* ]] || values[$1]=${pair#*=}; done
    [[ -n ${values[$1]+set} ]] || lacking+=("$1")
}

# Has the sandbox show a file or folder, and the links on the way to it.
show() {
    local rest=$1 real
    [[ $rest == /* ]] || rest=$PWD/$rest
    [[ -f $rest || -d $rest ]] && real=$(realpath "$rest") || return 0
    case $real in
    /dev | /dev/* | /proc | /proc/* | /run) return ;;
    /) for real in /*; do [[ -L $real ]] || show "$real"; done ;;
    *) view[$real]=${view[$real]-shown} ;;
    esac
    while [[ -n $rest ]]; do
        [[ ! -L $rest ]] || link "$rest"
        rest=${rest%/*}
    done
}
link() {
    local folder
    folder=$(realpath "${1%/*}/" 2>/dev/null) && [[ -L $1 && -e $1 ]] || return 0
    view[${folder%/}/${1##*/}]=linked
}
hide() { [[ ! -e $1 ]] || view[$(realpath "$1")]=hidden; }

# The nearest path above this one that is in `view`, or else /.
above() {
    local rest=${1%/*}
    while [[ -n $rest && -z ${view[$rest]-} ]]; do rest=${rest%/*}; done
    echo "${rest:-/}"
}

# Makes $layer a twin of a file or folder, whose changes do not reach the original.
make_twin() {
    local top=$scratch/$((++layers)) size
    layer=$top/twin
    mkdir -p "$top"/{upper,work}
    if [[ -d $1 && $stage == mounts ]] && mkdir "$layer" && ln -s "$1" "$top/lower"; then
        (cd "$top" && mount -t overlay overlay -o userxattr,lowerdir=lower,upperdir=upper,workdir=work twin) 2>/dev/null && return
    fi
    # Without an overlay it takes a copy, which is worth it only where a program is likely to write.
    [[ -f $1 || $PWD/ == "$1"/* ]] || return 1
    size=$(timeout 10 du -sm "$1" 2>/dev/null | cut -f1)
    if ((${size:-513} > 512)); then
        echo "$1 is too large to copy, so the program cannot write there." >&2
        return 1
    fi
    cp -aT "$1" "$layer" 2>/dev/null || [[ -e $layer ]]
}

# Turns `view` into options for bubblewrap.
lay_out() {
    local path outer layer
    while IFS= read -rd '' path; do
        outer=${view[$(above "$path")]-hidden}
        case $outer:${view[$path]} in
        hidden:linked) options+=(--symlink "$(realpath "$path")" "$path") ;;
        hidden:system) options+=(--ro-bind "$path" "$path") ;;
        hidden:shown)
            if make_twin "$path"; then
                options+=(--bind "$layer" "$path")
            else
                options+=(--ro-bind "$path" "$path") view[$path]=system
            fi
            ;;
        hidden:hidden) ;;
        *:hidden) if [[ -d $path ]]; then options+=(--tmpfs "$path"); else options+=(--bind "$scratch/empty" "$path"); fi ;;
        *) view[$path]=$outer ;;
        esac
    done < <(printf '%s\0' "${!view[@]}" | LC_ALL=C sort -z)
    for path in "${ways[@]}" "$PWD"; do
        [[ ${view[$(above "$path/")]-hidden} != hidden ]] || options+=(--dir "$path")
    done
    # A socket can be connected to even where nothing can be written.
    while read -r _ _ _ _ _ _ _ path; do
        [[ $path == /* && -S $path ]] || continue
        path=$(realpath "$path")
        [[ ${view[$(above "$path")]-} != system ]] || options+=(--ro-bind "$scratch/empty" "$path")
    done </proc/net/unix
}

# Replaces this shell. Takes the working directory, and then the programs that are to run.
enter_sandbox() {
    local path part
    cd -P "$1" 2>/dev/null || { cd -P . && show "$PWD"; }
    for path in /bin /etc /lib /lib32 /lib64 /libx32 /sbin /sys /usr; do
        if [[ -L $path ]]; then link "$path"; elif [[ -d $path ]]; then view[$path]=system; fi
    done
    for path in "${@:2}"; do ! path=$(type -P "$path") || show "$path"; done
    for path in "${values[@]}"; do
        while IFS= read -rd : part; do [[ $part != /?* ]] || show "$part"; done <<<"$path:"
    done
    [[ $stage != mounts ]] || mount -t tmpfs -o size=3g tmpfs "$scratch" || exit 2
    mkdir -p "$scratch"/{tmp,run/{finding,desktop,user/1000}} && touch "$scratch/empty" || exit 2
    chmod 700 "$scratch/run/user/1000"
    echo 'tester:x:1000:1000::/run/home:/bin/sh' >"$scratch/passwd"
    options=(--unshare-all --unshare-user --uid 1000 --gid 1000 --cap-drop ALL --die-with-parent --new-session
        --hostname localhost --dev /dev --proc /proc --bind "$scratch/run" /run --bind "$scratch/tmp" /tmp --dir /var/tmp)
    [[ -z $has_network ]] || { options+=(--share-net) && show /etc/resolv.conf; }
    lay_out
    options+=(--ro-bind "$scratch/passwd" /etc/passwd --ro-bind "${self%/*}" /run/finding --tmpfs /tmp/.X11-unix)
    path=/tmp/.X11-unix/X${REPRODUCE_DISPLAY-}
    [[ -z $watches ]] || options+=(--ro-bind "$path" "$path")
    REPRODUCE_STAGE=entered exec bwrap "${options[@]}" --chdir "$PWD" "$BASH" "/run/finding/${self##*/}" </dev/null
}

remove_scratch() {
    [[ -z $viewer ]] || { kill "$viewer" && wait "$viewer"; } 2>/dev/null
    chmod -R u+rwX "$scratch" && rm -rf "$scratch"
}

# Programs on X11 would look for shared memory outside the sandbox. Sway needs it, and passes it on.
start_viewer() {
    local sharing=-extension
    [[ $has_display == x11 ]] || sharing=+extension
    Xephyr -displayfd 3 -screen 1600x1000x24 -dpi 96 -noreset -nolisten tcp "$sharing" MIT-SHM 3>"$scratch/display" 2>/dev/null &
    viewer=$!
    until [[ -s $scratch/display ]]; do
        is_running "$viewer" || refuse "Xephyr cannot open a window. --watch needs your own display in DISPLAY."
        sleep 0.1
    done
    export REPRODUCE_DISPLAY
    REPRODUCE_DISPLAY=$(<"$scratch/display")
}

await() {
    for _ in {1..300}; do
        "${@:2}" &>/dev/null && return
        sleep 0.1
    done
    refuse "$1 has not started in the sandbox."
}

# The first steps in the sandbox.
settle_in() {
    local tasks screen=1600x1000x24
    unset XAUTHORITY
    export REPRODUCE_STAGE=inside TMPDIR=/tmp XDG_RUNTIME_DIR=/run/user/1000 USER=tester LOGNAME=tester
    # If memory runs out, the kernel is to end these processes and none of yours.
    echo 1000 2>/dev/null >/proc/self/oom_score_adj
    IFS='/ ' read -r _ _ _ _ tasks _ </proc/loadavg
    ulimit -c 0
    ulimit -u $((tasks + 4096)) 2>/dev/null
    stage=inside
    [[ -n $has_display ]] || { unset DISPLAY && return; }
    # No desktop has such a number, which matters where the network is shared.
    export DISPLAY=:${REPRODUCE_DISPLAY-$((20000 + RANDOM))}
    if [[ -z ${REPRODUCE_DISPLAY-} ]]; then
        # A compositor's monitor needs room for the highest scale.
        [[ $has_display == x11 ]] || screen=3900x2800x24
        Xvfb "$DISPLAY" -screen 0 "$screen" -dpi 96 -noreset -nolisten tcp -nolisten local &>/dev/null &
    fi
    await "The X server" xdotool getmouselocation
    env -i HOME=/run/desktop PATH="$PATH" DISPLAY="$DISPLAY" openbox &>/dev/null &
    await Openbox xdotool get_desktop
}

require_tools() {
    local tool missing=()
    for tool; do type -P "${tool%:*}" >/dev/null || missing+=("${tool#*:}"); done
    ((${#missing[@]} == 0)) || refuse "To protect your files and your desktop, this needs more packages. On Debian or Ubuntu, run:" \
        "  sudo apt install ${missing[*]}" "Or, on a machine that you can throw away, add --no-sandbox."
}

# Returns only where the program may run. Takes the script's arguments, and needs `directory` and `programs`.
protect() {
    local arguments=("$@") is_unprotected='' tools=(bwrap:bubblewrap) trouble status
    case $stage in
    entered) settle_in; return ;;
    inside | unprotected) return ;;
    esac
    while (($#)); do
        case $1 in
        --watch) watches=$has_display ;;
        --allow-network) has_network=1 ;;
        --no-sandbox) is_unprotected=1 ;;
        --expose)
            [[ -f ${2-} || -d ${2-} ]] || refuse "--expose needs the path of a file or folder."
            shift && show "$1"
            ;;
        *) refuse "$usage" ;;
        esac
        shift
    done
    ((${#lacking[@]} == 0)) || refuse "This lacks the value of: ${lacking[*]}" \
        "Set each as a variable of that name, or in AFL_TARGET_ENV. An empty value will do if it does not matter."
    [[ -z $is_unprotected ]] || { export REPRODUCE_STAGE=unprotected && return; }

    [[ -z $has_display ]] || tools+=(xdotool:xdotool openbox:openbox)
    [[ $has_display != wayland ]] || tools+=(sway:sway jq:jq)
    if [[ -n $watches ]]; then tools+=(Xephyr:xserver-xephyr); elif [[ -n $has_display ]]; then tools+=(Xvfb:xvfb); fi
    require_tools "${tools[@]}"
    # shellcheck disable=SC2154 # The lines that follow this part set them.
    set -- "$directory" "${programs[@]}" "${tools[@]%:*}"
    [[ $stage != mounts ]] || enter_sandbox "$@"
    [[ -z $had_network || -n $has_network ]] || echo "The campaign had --allow-network. Add it to have it here too." >&2
    trouble=$(bwrap --unshare-all --unshare-user --ro-bind / / --proc /proc true 2>&1) ||
        refuse "No sandbox can be set up here: $trouble" \
            "Allow user namespaces, which Docker and Ubuntu 24.04 forbid by default." \
            "Or, on a machine that you can throw away, add --no-sandbox."
    scratch=$(mktemp -d) && scratch=$(realpath "$scratch") || exit 2
    trap remove_scratch EXIT
    unset REPRODUCE_DISPLAY
    [[ -z $watches ]] || start_viewer
    if unshare -Urm mount -t tmpfs tmpfs "$scratch" 2>/dev/null; then
        REPRODUCE_STAGE=mounts REPRODUCE_SCRATCH=$scratch unshare -Urm "$BASH" "$self" "${arguments[@]}"
    else
        (enter_sandbox "$@")
    fi
    status=$?
    exit $((status == 100 || status == 101 ? status - 100 : 2))
}

# Makes the throwaway home, and the file for the program's output.
make_home() {
    if [[ $stage == inside ]]; then home=/run/home && mkdir -p "$home"; else home=$(mktemp -d); fi || exit 2
    log=$(mktemp) || exit 2
    export PYTHONUSERBASE=${PYTHONUSERBASE:-${HOME-}/.local} XAUTHORITY=${XAUTHORITY:-${HOME-}/.Xauthority}
    export HOME=$home FONTCONFIG_FILE=$home/fonts.conf
    unset WAYLAND_DISPLAY LC_ALL LANGUAGE XDG_{CONFIG,DATA,CACHE,STATE}_HOME
}
put() { mkdir -p "$(dirname "$home/$1")" && printf %s "$2" >"$home/$1"; }
verdict() { cat "$log" >&2 && echo "$2" && finish "$1"; }
