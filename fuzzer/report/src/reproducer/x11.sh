# Windows on X11. A function that takes none works on the active one, which is in `window`.
# shellcheck disable=SC2154 # desktop.sh sets it.
active() { xdotool getactivewindow 2>/dev/null; }
managed() { xdotool search --onlyvisible --desktop "$(xdotool get_desktop)" --name '' 2>/dev/null; }
all_windows() { xdotool search --onlyvisible --maxdepth 2 --name ''; }
size() { xdotool getwindowgeometry "$1" | awk '$1 == "Geometry:" { print $2 }'; }
process_of() { xdotool getwindowpid "$1" 2>/dev/null; }
put_in_corner() { xdotool windowmove "$1" 20 20 mousemove 0 0 sleep 1; }
activate() { xdotool windowactivate "$window"; }
close_window() { xdotool key alt+F4; }
resize() { xdotool windowsize "$window" "$1" "$2"; }
dismiss() { xdotool mousemove 0 0 sleep 0.02 click 1; }
# Takes a place in the window, and then further commands for xdotool.
point() { xdotool mousemove --window "$window" -- "$1" "$2" sleep 0.02 "${@:3}"; }
# xdotool lends a key to each character that the keyboard lacks, and soon takes it back.
type_any_text() { xdotool type --delay 200 -- "$1"; }

# Gives a window this size, if it has kept the width of the screen.
unmaximize() {
    [[ $(size "$window") == "$(xdotool getdisplaygeometry | cut -d' ' -f1)"x* ]] || return 0
    # A double click on its title takes it out of being maximised.
    xdotool mousemove --window "$window" -- 300 -8 click --repeat 2 --delay 50 1 sleep 1
    xdotool windowmove "$window" 20 20 windowsize "$window" "$1" "$2" mousemove 0 0 sleep 1
}

# Moves a window's contents to where they were, whatever frame is around them.
move() {
    local X Y
    corner() {
        # Other ways to ask count the frame twice.
        eval "$(xdotool mousemove --window "$1" 0 0 getmouselocation --shell | grep '^[XY]=')"
    }
    corner "$1"
    ((X != $2 || Y != $3)) || return 0
    xdotool windowmove "$1" "$2" "$3" sleep 0.3
    corner "$1"
    xdotool windowmove "$1" $((2 * $2 - X)) $((2 * $3 - Y)) sleep 0.3
}

# Puts something of a type on the clipboard.
copy() {
    command -v xclip >/dev/null || verdict 2 "This needs xclip."
    printf %b "$2" | xclip -selection clipboard -target "$1" >/dev/null 2>&1
}
