# shellcheck shell=bash disable=SC2154
# The parts of scripts/bench that measure survival and growth. Source this file after bench-search.sh.

# await_runs FOLDER PROCESS: fails if the campaign there does no more runs.
await_runs() {
    local results=${1%/*} seen last
    for _ in 1 2; do
        last=$(stat_of "${1##*/}" execs_done 2>/dev/null) || last=0
        for _ in {1..600}; do
            seen=$(stat_of "${1##*/}" execs_done 2>/dev/null) || seen=0
            ((seen > last)) && continue 2
            kill -0 "$2" || return
            sleep 0.2
        done
        return 1
    done
}

# Any one of a process's descendants that has this name.
any_named() {
    local process
    for process in $(descendants "$1"); do
        [[ $(cat "/proc/$process/comm" 2>/dev/null) != "$2" ]] || echo "$process"
    done | shuf -n 1
}

# Trimming replaces a queue entry's contents, so of those only the names must stay.
saved_cases() { (cd "$1/default" && find queue -type f && find crashes hangs -type f -exec sha256sum {} +) | sort; }

bench_kills() {
    local out=$work/killed victims=(mate-calc Xvfb pixelfuzz itself) campaign='' round victim lost=0 stuck=0 damaged=0 file
    rm -rf "$out"
    for round in {1..50}; do
        if [[ -z $campaign ]]; then
            AFL_AUTORESUME=1 "$results/pixelfuzz" -o "$out" -j 2 -g -- mate-calc &>>"$work/killed.log" &
            campaign=$!
        fi
        await_runs "$out" "$campaign" || ((++stuck))
        saved_cases "$out" >"$work/before"
        sleep "$((RANDOM % 2)).$((RANDOM % 1000))"
        victim=${victims[round % 4]}
        if [[ $victim == itself || $round == 50 ]]; then
            { kill -KILL "$campaign" && wait "$campaign"; } 2>/dev/null || campaign=''
        else
            # It may end just before the signal comes.
            for _ in {1..100}; do
                ! kill -KILL "$(any_named "$campaign" "$victim")" 2>/dev/null || break
                sleep 0.1
            done
        fi
        lost=$((lost + $(saved_cases "$out" | comm -13 - "$work/before" | wc -l)))
    done
    for file in "$out"/default/{queue,crashes,hangs}/id:* "$out"/default/findings/*/minimized.pf; do
        [[ ! -e $file ]] || "$results/pixelfuzz" show "$file" | cmp -s - "$file" || ((++damaged))
    done
    pixelfuzz report "$out" >/dev/null
    report "Cases lost in 50 kills, of $(saved_cases "$out" | wc -l)" "$lost" == 0
    report "  Cases and other files damaged" "$((damaged + $(grep -c warning "$work/last.log" || true)))" == 0
    report "  Kills that the campaign did not go on from" "$stuck" == 0
}

# cost ARGUMENT...: the seconds that pixelfuzz takes, and the most MiB that one of its processes holds.
cost() { /usr/bin/time -f '%e %M' -o "$work/cost" taskset -c "$core" "$results/pixelfuzz" "$@" &>"$work/last.log" && awk '{ print $1, $2 / 1024 }' "$work/cost"; }

# grows WHAT USUAL FUNCTION: compares what it costs at ten and at a hundred times the usual size.
grows() {
    local small large
    read -ra small < <("$3" $((10 * $2)))
    read -ra large < <("$3" $((100 * $2)))
    report "Time for $((100 * $2)) $1 against $((10 * $2)) (${large[0]} s, ${small[0]} s)" "$(ratio "${large[0]}" "${small[0]}")" '<=' 12
    report "  Memory (${large[1]%.*} MiB, ${small[1]%.*} MiB)" "$(ratio "${large[1]}" "${small[1]}")" '<=' 12
}

# script COUNT LINE
script() { awk -v count="$1" -v line="$2" 'BEGIN { print "pixelfuzz 1"; while (count--) print line }' >"$work/sized.pf"; }
with_actions() { script "$1" 'click 150 5' && rm -rf "$work/sized" && cost -i "$work/sized.pf" -o "$work/sized" -g -E 2 -- "$work/unruly"; }
with_text() { script 1 "type \"$(printf "%$1s")\"" && cost replay "$work/sized.pf" -- "$work/unruly"; }
with_widgets() { script 100 'expect "Box 7" contains ""' && cost replay "$work/sized.pf" -t 600000 -- "$work/crowd" "$1"; }
with_windows() { script 1 'click 5 5' && cost replay "$work/sized.pf" --widgets -- "$work/unruly" windows "$1"; }

with_queue() {
    rm -rf "$work/sized" "$work/seeds"
    mkdir "$work/seeds"
    awk -v count="$1" -v folder="$work/seeds" 'BEGIN { while (count--) {
        file = folder "/" count; print "pixelfuzz 1\nclick", count % 200, int(count / 200) >file; close(file) } }'
    cost -i "$work/seeds" -o "$work/sized" -g -E $((11 * $1 / 10)) -- "$work/unruly"
}

build_sized() {
    # shellcheck disable=SC2046
    gcc fixtures/crowd_gtk.c $(pkg-config --cflags --libs gtk+-3.0) -o "$work/crowd"
    gcc fixtures/unruly.c -lxcb -o "$work/unruly"
}

bench_sizes() {
    build_sized
    grows actions 100 with_actions
    grows characters 100 with_text
    grows widgets 100 with_widgets
    grows windows 5 with_windows
}

bench_queue() {
    build_sized
    grows "queue entries" 500 with_queue
}

# Prints for each ten seconds: the time, the actions so far, and the descriptors, processes and mounts of a process's family.
# Descriptors are those of pixelfuzz's own processes, since a copy has whatever the application had open.
watch_growth() {
    local began=$SECONDS family own
    while sleep 10 && [[ -d /proc/$1 ]]; do
        family=$(descendants "$1" | sed 's|^|/proc/|')
        # shellcheck disable=SC2046,SC2086
        own=$(grep -lx pixelfuzz $(printf '%s/comm ' $family) | sed 's/comm$/fd/' || true)
        # shellcheck disable=SC2046,SC2086
        echo $((SECONDS - began)) "$(awk '$1 == "actions_done" { print $3 }' "$work/unfinished/default/fuzzer_stats" || echo 0)" \
            "$(find $own -type l | wc -l)" "$(wc -w <<<"$family")" \
            "$(cut -d' ' -f1 $(printf '%s/mountinfo ' $family) | sort -u | wc -l)"
    done 2>/dev/null
}

# in_minutes FILE COLUMN FROM TO: that column's values.
in_minutes() { awk -v column="$2" -v from="$3" -v to="$4" '$1 >= 60 * from && $1 <= 60 * to { print $column }' "$results/hour/$1"; }
actions_in() { awk -v from="$1" -v to="$2" '$1 >= 60 * from && $1 <= 60 * to { if (!began) { began = $1; first = $2 }; ended = $1; last = $2 }
    END { print int((last - first) / (ended - began)) }' "$results/hour/growth"; }
bench_hour() {
    local column=2 what
    watch="memory growth" campaign hour -s 1 -V 3600 -- mate-calc
    for what in Descriptors Processes Mounts; do
        ((++column))
        report "$what in the last ten minutes of an hour, against minutes 10 to 20 ($(in_minutes growth "$column" 10 20 | median))" \
            "$(ratio "$(in_minutes growth "$column" 50 60 | median)" "$(in_minutes growth "$column" 10 20 | median)")" '<=' 1.05
    done
    report "Most MiB held" "$(in_minutes memory 2 0 60 | sort -n | tail -n 1)" '<=' 512
    report "Actions per second in the last ten minutes, against the $(actions_in 0 10) of the first" \
        "$(ratio "$(actions_in 50 60)" "$(actions_in 0 10)")" '>=' 0.8
}
