# shellcheck shell=bash disable=SC2154
# The parts of scripts/bench that measure the solving of comparisons. Source this file after bench-search.sh.

build_guards() {
    local flags
    read -ra flags <<<"$(pkg-config --cflags --libs gtk+-3.0) -lm"
    gcc -O2 -s fixtures/guards_gtk.c "${flags[@]}" -o "$work/guards-stripped"
    AFL_QUIET=1 afl-clang-fast fixtures/guards_gtk.c "${flags[@]}" -o "$work/guards-afl"
    gcc -O2 -s fixtures/sinks_gtk.c "${flags[@]}" -lsqlite3 -o "$work/sinks"
}

# over_all_seeds FUNCTION ARGUMENT...: as over_seeds, but prints each value, in order.
over_all_seeds() {
    local seed
    for seed in "${seeds[@]}"; do "$@" "$seed"; done | sort -g
}

bench_guards() {
    local guard build seed name
    build_guards
    for guard in constant linear range pair monotonic prefix regex; do
        for build in stripped afl; do
            name=$guard-$build
            for seed in "${seeds[@]}"; do
                campaign "$name-$seed" -s "$seed" -V 30 --until-crash -- "$work/guards-$build" "$guard"
            done
            campaign "$name-unsolved-1" -s 1 -V 30 --until-crash --without solving -- "$work/guards-$build" "$guard"
            report "Most seconds past the $guard guard, $build (stage off: $(seconds_to_crash "$name-unsolved" 1 | sed s/9999/never/))" \
                "$(over_all_seeds seconds_to_crash "$name" | tail -1)" '<=' 30
        done
    done
}

# injections NAME SEED: how many are confirmed.
injections() {
    { grep -sl '^  "kind": ".*-injection"' "$results/$1-$2"/default/findings/*/finding.json || true; } |
        { xargs -r grep -l '^  "confirmed": true' || true; } | wc -l
}

bench_sinks() {
    local seed
    build_guards
    for seed in "${seeds[@]}"; do
        campaign "sinks-$seed" -s "$seed" -V 30 -- "$work/sinks" shell sql markup
        campaign "twins-$seed" -s "$seed" -V 30 -- "$work/sinks" escaped
    done
    report "Fewest injections confirmed for a shell, SQL and markup" "$(over_all_seeds injections sinks | head -1)" == 3
    report "Most findings of any kind for their escaped twins" "$(find "$results"/twins-*/default/findings -name finding.json | wc -l)" == 0
}

# The two campaigns of a seed run side by side and take turns on the cores, so both meet the same noise.
# Seeds differ by more than the stage does, so there are six.
bench_solving() {
    local seed with without seeds=(1 2 3 4 5 6) cores=("$core" $((core > 0 ? core - 1 : 1)))
    for seed in "${seeds[@]}"; do
        side=-2 core=${cores[seed % 2]} campaign "solving-$seed" -s "$seed" -V 300 -- "$instrumented" &
        core=${cores[1 - seed % 2]} campaign "unsolved-$seed" -s "$seed" -V 300 --without solving -- "$instrumented"
        wait $!
    done
    with=$(over_all_seeds edges solving | paste -sd' ') without=$(over_all_seeds edges unsolved | paste -sd' ')
    echo "Edges of instrumented mate-calc in 300 s: $with with the stage, and $without without"
    report "The median with it, against the least without" "$(over_seeds edges solving)" '>=' "${without%% *}"
    report "The mean with it, less that without, in standard errors" "$(standard_errors "$with" "$without")" '>=' -2
}

# standard_errors VALUES OTHERS: Welch's t.
standard_errors() {
    printf '%s\n' "$@" | awk '{
        for (i = 1; i <= NF; i++) mean[NR] += $i / NF
        for (i = 1; i <= NF; i++) variance += ($i - mean[NR]) ^ 2 / (NF - 1) / NF
    } END { printf "%.2f\n", (mean[1] - mean[2]) / sqrt(variance + 1e-9) }'
}
