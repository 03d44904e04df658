# shellcheck shell=bash disable=SC2034
# Running campaigns for scripts/bench, keeping their results, and reporting. Source this file.

work=$PWD/target/bench
instrumented=$work/instrumented/mate-calc
core=$(taskset -cp $$ | grep -o '[0-9]*$')
missed=0

# The results belong to one build. A copy of it runs, so that a new build cannot come between.
open_results() {
    results=$work/results/$(sha256sum target/release/pixelfuzz | cut -c1-16)
    mkdir -p "$results"
    [[ -x $results/pixelfuzz ]] || cp target/release/pixelfuzz "$results"
}

pixelfuzz() { taskset -c "$core" "$results/pixelfuzz" "$@" 2>"$work/last${side-}.log"; }

# report WHAT VALUE RELATION BAR
report() {
    local verdict=met
    awk "BEGIN { exit !($2 $3 $4) }" || { verdict=MISSED missed=1; }
    printf '%-72s %7s  (bar %s %s) %s\n' "$1" "$2" "$3" "$4" "$verdict"
}

descendants() {
    local list child children
    for list in "/proc/$1"/task/*/children; do
        children=()
        read -ra children 2>/dev/null <"$list" || true
        for child in "${children[@]}"; do
            echo "$child"
            descendants "$child"
        done
    done
}

# Prints the seconds so far and the MiB that a process's family holds, until that process ends.
# A page that several share is counted once.
watch_memory() {
    local began=$SECONDS
    while sleep 10 && [[ -d /proc/$1 ]]; do
        descendants "$1" | sed 's|.*|/proc/&/smaps_rollup|' | { xargs -r cat 2>/dev/null || true; } |
            awk -v time=$((SECONDS - began)) '$1 == "Pss:" { sum += $2 } END { print time, int(sum / 1024) }'
    done
}

# campaign NAME ARGUMENT...: runs one into $results/NAME, unless it has been run to its end. With
# `watch=memory` before it, `watch_memory` leaves the file `memory` there. `mode=` gives file mode,
# and one that runs beside another needs a `side` of its own.
campaign() {
    local out=$results/$1 draft=$work/unfinished${side-} process watcher
    shift
    [[ -d $out ]] && return
    [[ -z ${mode--g} ]] || set -- -g "$@"
    rm -rf "$draft"
    mkdir "$draft"
    if [[ -n ${watch:-} ]]; then
        pixelfuzz -o "$draft" "$@" >"$draft/summary" &
        process=$!
        for watcher in $watch; do "watch_$watcher" "$process" >"$draft/$watcher" & done
        wait "$process" && wait
    else
        pixelfuzz -o "$draft" "$@" >"$draft/summary"
    fi || { cat "$work/last${side-}.log" >&2 && exit 2; }
    # Ctrl-C ends a campaign without an error.
    ! grep -q '^Stopped on request' "$draft/summary" || exit 130
    cp "$work/last${side-}.log" "$draft/log"
    mv "$draft" "$out"
}

# stat_of NAME KEY
stat_of() { awk -v key="$2" '$1 == key { print $3 }' "$results/$1/default/fuzzer_stats"; }

median() { sort -g | awk '{ values[NR] = $1 } END { printf "%g\n", values[int((NR + 1) / 2)] }'; }

# ratio NUMERATOR DENOMINATOR
ratio() { awk "BEGIN { printf \"%.2f\n\", ($1) / ($2) }"; }
