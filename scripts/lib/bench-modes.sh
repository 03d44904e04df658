# shellcheck shell=bash disable=SC2154
# The parts of scripts/bench that measure QEMU, file mode and workers. Source this file after bench-search.sh.

qemu_against_paced() { ratio "$(stat_of "qemu-$1" actions_per_sec)" "$(stat_of "qemu-paced-$1" actions_per_sec)"; }
blind_qemu_against_paced() { ratio "$(stat_of "qemu-blind-$1" actions_per_sec)" "$(stat_of "qemu-paced-$1" actions_per_sec)"; }
qemu_speed() { stat_of "qemu-$1" actions_per_sec; }

bench_qemu() {
    local seed
    for seed in "${seeds[@]}"; do
        campaign "qemu-$seed" -Q -s "$seed" -V 600 --until-crash -- mate-calc
        campaign "qemu-blind-$seed" -Q -s "$seed" -V 60 --mutate random -- mate-calc
        campaign "qemu-paced-$seed" -s "$seed" -E 10 "${paced[@]}" -- mate-calc
    done
    report "Seconds to the first crash of stock mate-calc under -Q" "$(over_seeds seconds_to_crash qemu)" '<=' 600
    report "Its $(over_seeds qemu_speed) actions/s, against the native paced baseline" "$(over_seeds qemu_against_paced)" '>=' 3
    report "The same with the baseline's blind actions" "$(over_seeds blind_qemu_against_paced)" '>=' 3

    campaign qemu-gnome -Q -s 1 -V 60 -- gnome-calculator
    report "New entries in 60 s of gnome-calculator under -Q ($(stat_of qemu-gnome actions_per_sec) actions/s)" \
        "$(find "$results/qemu-gnome/default/queue" -name '*op:*' | wc -l)" '>' 0

    aarch64-linux-gnu-gcc fixtures/bare.c -o "$work/bare-aarch64"
    campaign qemu-aarch64 -Q --sysroot /usr/aarch64-linux-gnu -V 60 --until-crash -- "$work/bare-aarch64"
    report "Confirmed findings of the aarch64 fixture" "$(stat_of qemu-aarch64 findings_confirmed)" '==' 1
}

# afl TOOL ARGUMENT...: runs one of AFL++'s on the benchmark's core, with its input file in memory.
afl() (
    taskset -cp "$core" $BASHPID >/dev/null
    enter_plain_sandbox --bind "$work" "$work" --setenv AFL_TMPDIR /tmp --setenv AFL_NO_UI 1 --setenv AFL_NO_AFFINITY 1 \
        --setenv AFL_SKIP_CPUFREQ 1 --setenv AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES 1 "$@"
)

# queue_edges NAME BUILD SEED: afl-showmap counts them for both fuzzers.
queue_edges() {
    afl afl-showmap -q -C -e -t 5000 -i "$results/$1-$2-$3/default/queue" -o "$work/map" -- "$work/image-fork" @@ >/dev/null
    wc -l <"$work/map"
}

file_speed() { ratio "$(stat_of "file-$1-$2" execs_done)" "$(stat_of "afl-$1-$2" execs_done)"; }
file_edges() { ratio "$(queue_edges file "$1" "$2")" "$(queue_edges afl "$1" "$2")"; }
file_rate() { stat_of "$1-$2-$3" execs_per_sec; }

bench_files() {
    local build seed kind target
    mkdir -p "$work/images"
    for kind in bmp gif jpg png ppm tga; do
        convert -size 8x8 gradient:red-blue -depth 8 -strip "$work/images/a.$kind"
    done
    AFL_QUIET=1 afl-clang-fast -O2 fixtures/image.c -lm -o "$work/image-fork"
    AFL_QUIET=1 afl-clang-fast -O2 -DPERSISTENT fixtures/image.c -lm -o "$work/image-persistent"
    for build in fork persistent; do
        target=("$work/image-$build")
        [[ $build == persistent ]] || target+=(@@)
        for seed in "${seeds[@]}"; do
            mode='' campaign "file-$build-$seed" -i "$work/images" -s "$seed" -V 60 -- "${target[@]}"
            [[ -d $results/afl-$build-$seed ]] && continue
            rm -rf "$work/unfinished"
            afl afl-fuzz -i "$work/images" -o "$work/unfinished" -s "$seed" -V 60 -- "${target[@]}" >"$work/last.log"
            mv "$work/unfinished" "$results/afl-$build-$seed"
        done
        report "Runs in file mode against afl-fuzz, $build ($(over_seeds file_rate file "$build") a second)" \
            "$(over_seeds file_speed "$build")" '>=' 0.9
        report "Edges of its queue against afl-fuzz's $(over_seeds queue_edges afl "$build")" \
            "$(over_seeds file_edges "$build")" '>=' 0.9
    done
}

workers_speed() { ratio "$(stat_of "workers-2-$1" actions_per_sec)" "$(stat_of "workers-1-$1" actions_per_sec)"; }

bench_workers() {
    local seed workers core
    core=$(taskset -cp $$ | grep -o '[0-9,-]*$')
    for seed in "${seeds[@]}"; do
        for workers in 1 2; do
            campaign "workers-$workers-$seed" -j "$workers" -s "$seed" -V 60 -- mate-calc
        done
    done
    report "Actions per second of -j 2 against -j 1" "$(over_seeds workers_speed)" '>=' 1.7
}
