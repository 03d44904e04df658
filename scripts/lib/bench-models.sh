# shellcheck shell=bash disable=SC2154 # measure.sh sets the variables.
# The figures for `learn`, `sanitizer` and `matrix`. Source this file after bench-android.sh.

# gtk_fixture NAME SOURCE FLAG...
gtk_fixture() {
    local flags
    read -ra flags <<<"$(pkg-config --cflags --libs gtk+-3.0)"
    gcc -O2 -s "fixtures/$2" "${@:3}" "${flags[@]}" -o "$work/$1"
}

# seconds_of COMMAND...
seconds_of() { ratio "$(milliseconds_of "$@")" 1000; }

# MACHINES names a folder with Mealy machines in DOT, such as AALpy's benchmarks.
bench_machines() {
    local file states queries exact
    [[ -d ${MACHINES-} ]] || { echo "Skipped: machines, which needs a folder of them in MACHINES" && return; }
    cargo build --release --locked -p pixelfuzz-models --example learn_machine
    for file in "$MACHINES"/*.dot; do
        exact=1
        target/release/examples/learn_machine "$file" >"$work/machine" || exact=0
        read -r states queries <"$work/machine"
        report "${file##*/}, of $states states, is learned exactly in $(cut -d' ' -f2 "$work/machine" | paste -sd/) queries" "$exact" == 1
        ((states != 57)) || report "  Queries with a perfect equivalence oracle" "$queries" '<=' 2593
    done
}

# predicted NAME APPLICATION FLAG...
predicted() {
    local model=$results/$1.dot
    [[ -e $model ]] || pixelfuzz learn -o "$model" --reach dialogs "${@:3}" -- "$2" >"$results/$1.txt"
    head -n2 "$results/$1.txt"
    pixelfuzz learn compare "$model" --walks 100 "${@:3}" -- "$2" >/dev/null || true
    report "Fresh random walks of 100 that the model of $2 predicts" "$(grep -oP 'predicts \K\d+' "$work/last${side-}.log")" '>=' 98
}

bench_learning() {
    gtk_fixture states states_gtk.c
    report "Seconds to learn the fixture with a hidden state" "$(seconds_of pixelfuzz learn -o "$results/mail.dot" -- "$work/states")" '<=' 60
    report "  Its states" "$(jq '.states | length' "$results/mail.json")" == 6
    # Each list of its preferences multiplies the states.
    predicted calculator mate-calc --avoid 'Angle units|Word size'
    # These lead to the toolkit's choosers, and so into the whole file system.
    predicted editor l3afpad --avoid 'New|Open|Save|Print|Font'
}

# filter NAME COMMAND...: learns it, and holds the model against it on fresh texts.
filter() {
    report "Seconds to learn $1" "$(seconds_of pixelfuzz sanitizer learn -o "$work/filter.dot" -- "${@:2}")" '<=' 5
    report "  Of 100,000 fresh texts, those that it gets wrong" \
        "$(diff <(pixelfuzz sanitizer apply "$work/filter.dot" <"$work/texts") <("${@:2}" <"$work/texts") | grep -c '^>' || true)" == 0
}

# shellcheck disable=SC2016 # The dollars are PHP's.
bench_sanitizers() {
    local php='while (($line = fgets(STDIN)) !== false) { $text = substr($line, 0, -1); echo CALL, "\n"; }'
    local json='import html, json, sys
for line in sys.stdin: print(json.dumps(html.escape(json.loads(line))), flush=True)'
    install_packages node-he php-cli python3 ruby
    python3 -c 'import random
for _ in range(100000): print("".join(chr(random.randint(32, 126)) for _ in range(random.randint(0, 40))))' >"$work/texts"
    filter "Python's html.escape" python3 -uc 'import html, sys
for line in sys.stdin: print(html.escape(line[:-1]))'
    filter "PHP's htmlspecialchars" php -r "${php/CALL/'htmlspecialchars($text)'}"
    filter "PHP's addslashes" php -r "${php/CALL/'addslashes($text)'}"
    filter "PHP's filter for e-mail" php -r "${php/CALL/'filter_var($text, FILTER_SANITIZE_EMAIL)'}"
    filter "Ruby's CGI.escapeHTML" ruby -rcgi -ne 'puts CGI.escapeHTML($_.chomp); $stdout.flush'
    filter "he's escape" node -e 'const he = require("/usr/share/nodejs/he");
require("readline").createInterface({input: process.stdin}).on("line", line => console.log("%s", he.escape(line)))'

    report "Seconds to learn html.escape on all of Unicode" \
        "$(seconds_of pixelfuzz sanitizer learn -o "$work/filter.dot" -V 60 --alphabet unicode --framing json -- python3 -c "$json")" '<=' 60
    python3 -c 'import json
for code in [*range(0xd800), *range(0xe000, 0x110000)]: print(json.dumps(chr(code)))' >"$work/texts"
    report "  Single characters that it gets wrong" \
        "$(diff <(pixelfuzz sanitizer apply --json "$work/filter.dot" <"$work/texts" | jq -a .) <(python3 -c "$json" <"$work/texts" | jq -a .) | grep -c '^>' || true)" == 0
}

# shows VIOLATION: whether its two commands differ in its results, before and after the reduction.
shows() {
    local part side result
    for part in . .reduced; do
        for side in 0 1; do bash -c "$(jq -r "$part | .commands[$side]" "$1")" &>"$work/side-$side"; done
        for side in 0 1; do
            while read -r result; do
                grep -qF -- "$result" "$work/side-$side" && ! grep -qF -- "$result" "$work/side-$((1 - side))" || return
            done < <(jq -r "$part | [.only_left, .only_right][$side][]" "$1")
        done
    done
}

bench_matrix() {
    local out=$results/cppcheck file failures=0 count=0
    install_packages cppcheck libstb-dev
    mkdir -p "$work/sources"
    for file in c_lexer connected_components divide ds dxt easy_font hexwave include leakcheck perlin rect_pack; do
        # They are whole libraries once this is defined.
        { echo "#define STB_${file^^}_IMPLEMENTATION" && cat "/usr/include/stb/stb_$file.h"; } >"$work/sources/$file.c"
    done
    cp "${instrumented%/*}"/mate-calc-*/src/{lexer,mp-convert,mp-serializer,prelexer,unit}.c "$work/sources"
    pixelfuzz matrix corpora/spaces/cppcheck.json -i "$work/sources" -o "$out" -V 30 --reduce-time 240 --results stderr \
        -- cppcheck -q '--template={file}:{line}:{id}' @options @@ >"$work/matrix.txt" || (($? == 1))
    head -n1 "$work/matrix.txt"
    for file in "$out"/violations/{direct,transitive}/*.json; do
        [[ -e $file ]] || continue
        ((++count))
        shows "$file" || ((++failures))
    done
    report "Of $count violations in cppcheck, those that their commands do not show" "$failures" == 0
    jq -r '"  \(.claim) on \(.input): \(.size.lines) lines to \(.reduced.size.lines)"' "$out"/violations/direct/*.json 2>/dev/null || true
}
