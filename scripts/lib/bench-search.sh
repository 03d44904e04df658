# shellcheck shell=bash disable=SC2154
# The parts of scripts/bench that measure the search. Source this file after bench-engine.sh.

seeds=(1 2 3)

# over_seeds FUNCTION ARGUMENT...: calls it with each seed as a last argument, and prints the median.
over_seeds() {
    local seed
    for seed in "${seeds[@]}"; do "$@" "$seed"; done | median
}

# edges NAME SEED
edges() { stat_of "$1-$2" edges_found; }
screens() { stat_of "$1-$2" screens_found; }
runs() { stat_of "$1-$2" execs_done; }

# entry_length NAME SEED: the median number of actions in the queue's entries.
entry_length() { grep -hc '' "$results/$1-$2"/default/queue/id:* | awk '{ print $1 - 1 }' | median; }

# edges_after SECONDS NAME SEED: the last count by then. There is one every five seconds.
edges_after() {
    awk -F', ' -v time="$1" 'NR > 1 && $1 <= time { edges = $13 } END { print edges }' "$results/$2-$3/default/plot_data"
}

# seconds_to_crash NAME SEED: it is 9999 if there was none.
seconds_to_crash() {
    find "$results/$1-$2/default/crashes" -name 'id:000000,*' | grep -o 'time:[0-9]*' | cut -d: -f2 |
        awk '{ printf "%.1f\n", $1 / 1000 } END { if (!NR) print 9999 }' || true
}

seconds_to_blind_coverage() {
    awk -F', ' -v goal="$(edges blind "$1")" 'NR > 1 && $13 >= goal { time = $1; exit } END { print time ? time : 9999 }' \
        "$results/guided-$1/default/plot_data"
}

speed_against_paced() { ratio "$(stat_of "guided-$1" actions_per_sec)" "$(stat_of "paced-$1" actions_per_sec)"; }

# mean_memory FROM TO SEED
mean_memory() {
    awk -v from="$1" -v to="$2" '$1 >= from && $1 < to { sum += $2; count++ } END { print sum / count }' "$results/guided-$3/memory"
}

memory_growth() { ratio "$(mean_memory 480 600 "$1")" "$(mean_memory 180 300 "$1")"; }

bench_depth() {
    local seed guided blind
    for seed in "${seeds[@]}"; do
        watch=memory campaign "guided-$seed" -s "$seed" -V 600 -- "$instrumented"
        campaign "paced-$seed" -s "$seed" -E 10 "${paced[@]}" -- "$instrumented"
        campaign "blind-$seed" -s "$seed" -V 300 --mutate random -- "$instrumented"
    done
    guided=$(over_seeds edges_after 300 guided) blind=$(over_seeds edges blind)
    report "Edges of instrumented mate-calc in 300 s" "$guided" '>=' 1800
    report "The same, against the $blind of --mutate random" "$(ratio "$guided" "$blind")" '>=' 1.4
    report "Seconds to the coverage that --mutate random has after 300 s" "$(over_seeds seconds_to_blind_coverage)" '<=' 30
    report "Actions really performed per second, against the paced baseline" "$(over_seeds speed_against_paced)" '>=' 40
    report "MiB of ten-minute campaigns, at most" "$(cut -d' ' -f2 "$results"/guided-*/memory | sort -n | tail -1)" '<=' 512
    report "Their memory in minutes 9 and 10, against minutes 4 and 5" "$(over_seeds memory_growth)" '<=' 1.1
}

bench_first_crash() {
    local seed
    for seed in "${seeds[@]}"; do
        campaign "crash-$seed" -s "$seed" -V 120 --until-crash -- mate-calc
    done
    report "Seconds to the first crash of stock mate-calc" "$(over_seeds seconds_to_crash crash)" '<=' 20
}

build_fixtures() {
    local flags
    read -ra flags <<<"$(pkg-config --cflags --libs gtk+-3.0)"
    gcc -g fixtures/notes_gtk.c "${flags[@]}" -o "$work/notes"
    gcc -s fixtures/deep_gtk.c "${flags[@]}" -o "$work/stripped"
    AFL_QUIET=1 AFL_DONT_OPTIMIZE=1 afl-clang-fast fixtures/deep_gtk.c "${flags[@]}" -o "$work/afl"
}

bench_fixtures() {
    local bug build seed
    build_fixtures
    for bug in order dialog password; do
        for build in afl stripped; do
            for seed in "${seeds[@]}"; do
                campaign "$bug-$build-$seed" -s "$seed" -V 60 --until-crash -- "$work/$build" "$bug"
            done
            report "Seconds to the $bug bug of the $build fixture" "$(over_seeds seconds_to_crash "$bug-$build")" '<=' 30
        done
    done
}

bench_others() {
    local name seed guided blind
    for name in galculator kcalc l3afpad; do
        for seed in "${seeds[@]}"; do
            campaign "$name-$seed" -s "$seed" -V 120 -- "$name"
            campaign "$name-blind-$seed" -s "$seed" -V 120 --mutate random -- "$name"
        done
        guided=$(over_seeds edges "$name") blind=$(over_seeds edges "$name-blind")
        report "Blocks of $name in 120 s, $guided against the $blind of --mutate random" "$(ratio "$guided" "$blind")" '>=' 1.2
    done
}

# Each seed runs every variant in turn, so that the machine's drift spreads over all.
bench_ablation() {
    local parts=(nothing widgets untried screens checkpoints trimming quit strings operands rarity adaptation)
    local seed part without name
    for seed in "${seeds[@]}"; do
        for part in "${parts[@]}"; do
            without=(--without "$part")
            [[ $part != nothing ]] || without=()
            campaign "without-$part-$seed" -s "$seed" -V 60 "${without[@]}" -- "$instrumented"
        done
    done
    echo "Instrumented mate-calc in 60 s"
    printf '%-12s %6s %12s %8s %6s %15s\n' Without Edges Range Screens Runs 'Entry length'
    for part in "${parts[@]}"; do
        name=without-$part
        printf '%-12s %6s %12s %8s %6s %15s\n' "$part" "$(over_seeds edges "$name")" \
            "$(for seed in "${seeds[@]}"; do edges "$name" "$seed"; done | sort -n | sed -n '1p;$p' | paste -sd-)" \
            "$(over_seeds screens "$name")" "$(over_seeds runs "$name")" "$(over_seeds entry_length "$name")"
    done
}

# with_and_without PART MEASURE BUG FLAG...: prints the median of a measure on the stripped fixture, or
# with `fixture=notes` before it on that one, both ways.
with_and_without() {
    local part=$1 measure=$2 bug=$3 seed
    shift 3
    for seed in "${seeds[@]}"; do
        campaign "$bug-with-all-$seed" -s "$seed" "$@" -- "$work/${fixture:-stripped}" "$bug"
        campaign "$bug-without-$part-$seed" -s "$seed" --without "$part" "$@" -- "$work/${fixture:-stripped}" "$bug"
    done
    printf '%-12s %-8s %-17s %7s %8s\n' "$part" "$bug" "$measure" \
        "$(over_seeds "$measure" "$bug-with-all")" "$(over_seeds "$measure" "$bug-without-$part")"
}

sightings() { cat "$results/$1-$2"/default/findings/*/finding.json | awk '$1 == "\"sightings\":" { sum += $2 } END { print sum }'; }
actions() { stat_of "$1-$2" actions_done; }

# The parts that a minute of mate-calc has little use for, each on the case that it is meant for.
bench_purposes() {
    local part until=(-V 60 --until-crash)
    build_fixtures
    printf '%-12s %-8s %-17s %7s %8s\n' Part Bug Measure With Without
    for part in untried checkpoints rarity; do
        with_and_without "$part" seconds_to_crash order "${until[@]}"
    done
    with_and_without screens seconds_to_crash stages "${until[@]}" -n
    with_and_without strings seconds_to_crash command "${until[@]}"
    with_and_without quit actions none -V 20 --reset restart
    fixture=notes with_and_without known sightings %n -E 150
}
