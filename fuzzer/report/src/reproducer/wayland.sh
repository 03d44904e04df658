# Windows on Wayland. The compositor is Sway, in a window on the X display, through which xdotool
# works its pointer and keyboard. A function that takes no window works on the one in `window`.
# shellcheck disable=SC2154 # desktop.sh sets these.
percent=100 monitor='' older_windows=''

start_compositor() {
    local tool sockets=$home/sockets
    for tool in sway jq; do command -v "$tool" >/dev/null || refuse "This needs $tool."; done
    mkdir -m 700 "$sockets" || exit 2
    printf '%s\n' 'xwayland disable' 'swaybg_command -' 'focus_follows_mouse no' 'default_border none' \
        'default_floating_border none' 'for_window [shell="xdg_shell"] floating enable' \
        'output * mode 1280x900' >"$sockets/config"
    export SWAYSOCK=$sockets/sway WAYLAND_DISPLAY=$sockets/wayland-1
    older_windows=$(x_windows)
    env -i HOME="$home" PATH="$PATH" DISPLAY="$DISPLAY" XAUTHORITY="$XAUTHORITY" SWAYSOCK="$SWAYSOCK" \
        XDG_RUNTIME_DIR="$sockets" WLR_BACKENDS=x11 WLR_RENDERER=pixman \
        sway --unsupported-gpu --config "$sockets/config" &>/dev/null &
    # shellcheck disable=SC2034 # desktop.sh ends it.
    compositor=$!
    await Sway find_monitor
}

x_windows() { xdotool search --onlyvisible --desktop "$(xdotool get_desktop)" --name ''; }
# Finds the new X window, which stands for the monitor, and gives it room to grow.
find_monitor() {
    monitor=$(x_windows | grep -vxF "$older_windows") && swaymsg -t get_version &&
        xdotool windowmove "$monitor" 0 0 windowactivate --sync "$monitor"
}

# Prints what a filter of jq's makes of each window.
windows() { swaymsg -t get_tree 2>/dev/null | jq -er ".. | objects | select(.pid) | $1"; }
tell() { swaymsg -q "[con_id=$1] ${*:2}"; }

active() { windows 'select(.focused).id'; }
managed() { windows .id; }
all_windows() { managed; }
size() { windows "select(.id == $1).rect | [.width, .height] | map(tostring) | join(\"x\")"; }
process_of() { windows "select(.id == $1).pid"; }
move() { tell "$1" move absolute position "$2" "$3" && sleep 0.3; }
put_in_corner() { move "$1" 20 20 && xdotool mousemove --window "$monitor" 0 0 sleep 1; }
activate() { tell "$window" focus; }
close_window() { tell "$window" kill; }
unmaximize() { :; }
dismiss() { xdotool mousemove --window "$monitor" 0 0 sleep 0.02 click 1 sleep 0.2 && activate; }

# Sway cannot switch such a monitor off, but it drops one whose X window is closed.
unplug() {
    xdotool windowactivate --sync "$monitor" key alt+F4 && sleep "$1" && swaymsg -q create_output
    await "Sway's new monitor" find_monitor
}

# Sway resizes a window around its middle.
resize() {
    local x y
    read -r x y < <(corner)
    tell "$window" resize set "$1" "$2" && sleep 0.3 && move "$window" "$x" "$y"
}
corner() { windows "select(.id == $window).rect | [.x, .y] | @tsv"; }

# Takes a place in the window, and then further commands for xdotool.
point() {
    local x y
    read -r x y < <(corner)
    x=$(((x + $1) * percent / 100)) y=$(((y + $2) * percent / 100))
    # The first move may only enter a menu, which also waits for motion within it.
    xdotool mousemove --window "$monitor" -- $((x + 1)) "$y" sleep 0.02 mousemove_relative -- -1 0 sleep 0.02 "${@:3}"
}

# The monitor gets more pixels with its scale, so that no window has to move.
scale() {
    percent=$1
    swaymsg -q output '*' mode $((1280 * percent / 100))x$((900 * percent / 100)) \
        scale $((percent / 100))."${percent: -2}"
}

type_any_text() {
    command -v wtype >/dev/null || verdict 2 "This needs wtype."
    wtype -s 200 -d 12 -- "$1"
}

# Puts something of a type on the clipboard.
copy() {
    command -v wl-copy >/dev/null || verdict 2 "This needs wl-clipboard."
    printf %b "$2" | wl-copy --type "${1/UTF8_STRING/text/plain;charset=utf-8}" >/dev/null 2>&1
}

start_compositor
