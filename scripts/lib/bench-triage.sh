# shellcheck shell=bash disable=SC2154
# The parts of scripts/bench that measure triage. Source this file after bench-search.sh.

# field FOLDER KEY: a value at the top of its finding.json.
field() { sed -n "s/^  \"$2\": \"\?\([^\"]*\)\"\?,$/\1/p" "$1/finding.json"; }

# all_findings NAME: their folders.
all_findings() { find "$results/$1/default/findings" -mindepth 1 -maxdepth 1; }

report_triage_time() {
    report "  Percent of its time that went to triage" "$(ratio "100 * $(stat_of "$1" triage_time)" "$(stat_of "$1" run_time)")" '<=' 15
    report "  Seconds after -V" "$(stat_of "$1" overtime)" '<=' 60
}

bench_five_bugs() {
    local seed folder right
    local -A lengths=([print]=1 [synchronise]=1 [purge]=2 [search]=2 [apply]=3)
    build_fixtures
    for seed in "${seeds[@]}"; do
        campaign "five-$seed" -s "$seed" -V 120 -- "$work/notes" '%n'
        right=0
        for folder in $(all_findings "five-$seed"); do
            [[ $(field "$folder" status) == confirmed ]] || continue
            [[ $(field "$folder" actions) != "${lengths[$(field "$folder" signature | awk '{ print $NF }')]-}" ]] || ((++right))
        done
        report "Findings in 120 s of the fixture with five bugs, seed $seed" "$(all_findings "five-$seed" | wc -l)" == 5
        report "  Of those, confirmed and of the known minimal length" "$right" == 5
        report_triage_time "five-$seed"
    done
}

bench_no_bug() {
    build_fixtures
    campaign no-bug -s 1 -V 600 -- "$work/notes"
    report "Findings in ten minutes of the fixture without bugs" "$(all_findings no-bug | wc -l)" == 0
}

bench_minimize() {
    local began
    for _ in 1 2 3; do
        began=$EPOCHREALTIME
        pixelfuzz minimize corpora/crashes/mate-calc-raw -o "$work/small.pf" -- mate-calculator
        ratio "$EPOCHREALTIME - $began" 1
    done >"$work/times"
    report "Actions left of corpora/crashes/mate-calc-raw" "$(($(wc -l <"$work/small.pf") - 1))" '<=' 5
    report "  Seconds that this took" "$(median <"$work/times")" '<=' 15
}

bench_findings() {
    local folder confirmed=0 reproduced=0
    campaign findings -s 1 -V 300 -- mate-calc
    for folder in $(all_findings findings); do
        [[ $(field "$folder" status) == confirmed ]] || continue
        ((++confirmed))
        "$folder/reproduce.sh" >"$work/verdict" 2>"$work/last.log" || true
        ! grep -qx Reproduced. "$work/verdict" || ((++reproduced))
    done
    report "Confirmed findings in five minutes of stock mate-calc" "$confirmed" '>' 0
    report "  Of those, reproduced by xdotool under Openbox" "$reproduced" == "$confirmed"
    report_triage_time findings
}
