# shellcheck shell=bash disable=SC2154
# The parts of scripts/bench that measure the engine. Source this file after measure.sh.

applications=(xcalc speedcrunch l3afpad kcalc dia galculator gnome-calculator kolourpaint mate-calc librecad)
paced=(--mutate random --reset restart --clock real --settle 0)

bench_crashes() {
    local file reset count
    for file in corpora/crashes/*; do
        for reset in snapshot fork restart; do
            count=$(pixelfuzz replay --json --repeat 20 --reset "$reset" "$file" -- mate-calculator |
                grep -c '"outcome":"crash"' || true)
            report "Replays of ${file##*/} that crash, of 20, under $reset" "$count" == 20
        done
    done
}

bench_maps() {
    local frames count
    for frames in merged all; do
        count=$(pixelfuzz replay --json --repeat 100 --reset snapshot --frames "$frames" \
            corpora/starters/menus.pf -- "$instrumented" |
            grep -o '"coverage_hash":"[^"]*"' | sort | uniq -c | sort -rn | awk 'NR == 1 { print $1 }')
        report "Identical maps of 100 from a snapshot, with $frames frames" "$count" '>=' 99
    done
}

# speed_ratio KEY ONE OTHER: the median over the rounds.
speed_ratio() {
    local seed
    for seed in {1..7}; do
        ratio "$(stat_of "speed-$2-$seed" "$1")" "$(stat_of "speed-$3-$seed" "$1")"
    done | median
}

# The machine's speed drifts, so each round measures everything, and ratios are taken within it.
bench_speed() {
    local seed random kind
    for seed in {1..7}; do
        random=(-s "$seed" --mutate random -E 60)
        campaign "speed-restart-$seed" "${random[@]}" --reset restart -- "$instrumented"
        campaign "speed-snapshot-$seed" "${random[@]}" --reset snapshot -- "$instrumented"
        campaign "speed-stock-$seed" "${random[@]}" --reset snapshot --coverage breakpoints -- mate-calc
        campaign "speed-paced-$seed" -s "$seed" -E 10 "${paced[@]}" -- "$instrumented"
    done
    for kind in snapshot restart paced; do
        echo "Blind actions/s, $kind: $(for seed in {1..7}; do stat_of "speed-$kind-$seed" actions_per_sec; done | median)"
    done
    report "Blind actions/s from a snapshot, against the paced baseline" "$(speed_ratio actions_per_sec snapshot paced)" '>=' 20
    report "The same, against restart on the virtual clock" "$(speed_ratio actions_per_sec snapshot restart)" '>=' 2
    report "Runs/s with breakpoints, against the instrumented build" "$(speed_ratio execs_per_sec stock snapshot)" '>=' 0.7
}

bench_applications() {
    local name found
    for name in "${applications[@]}"; do
        campaign "brief-$name" -s 1 -V 15 -- "$name"
        found=$(find "$results/brief-$name/default/queue" -name '*op:*' | wc -l)
        ! grep 'self-check' "$results/brief-$name/log" || found=0
        report "New entries from a snapshot of $name ($(stat_of "brief-$name" actions_per_sec) actions/s)" "$found" '>' 0
    done
}

# A blinking caret is at most 2 by 30 pixels.
bench_screens() {
    local name script pixels
    mkdir -p "$work/screens"
    for name in "${applications[@]}"; do
        script=$PWD/scripts/lib/screens/$name.pf
        pixelfuzz replay --reset snapshot --frames merged --pace 1000 --screenshots "$work/screens" \
            "$script" -- "$name" >/dev/null
        scripts/lib/plain-replay.sh "$script" "$work/screens/$name.plain.png" "$name"
        pixels=$(compare -metric AE "$work/screens/$name".{pf,plain,difference}.png 2>&1 || true)
        report "Pixels of $name that differ from plain xdotool's" "$pixels" '<=' 60
    done
}
