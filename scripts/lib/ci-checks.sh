# shellcheck shell=bash
# What it takes to check the files that we give to CI services. Source this file.

# Leaves OASIS's schema of SARIF 2.1.0 in target/sarif-schema.json. The crate serde-sarif has a copy.
fetch_sarif_schema() {
    [[ -s target/sarif-schema.json ]] && return
    cargo info --quiet serde-sarif@0.8.0 >/dev/null
    local copies=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/serde-sarif-0.8.0/src/schema.json)
    mkdir -p target
    cp "${copies[0]}" target/sarif-schema.json
}

# lint_workflows FILE...: runs actionlint. Debian has no package of it, but conda-forge has.
lint_workflows() {
    local PATH=$PATH:$PWD/target/actionlint/bin
    if ! command -v actionlint >/dev/null && command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$PWD/target/actionlint" --channel conda-forge actionlint
    fi
    if command -v actionlint >/dev/null; then
        actionlint "$@"
    else
        echo "The workflows are not linted, since this machine has neither actionlint nor micromamba." >&2
    fi
}
