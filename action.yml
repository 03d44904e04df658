name: pixelfuzz
description: Fuzzes a graphical application as its pixelfuzz.toml says, aiming at what a pull request changes

inputs:
  package:
    description: The URL or path of pixelfuzz's tarball. The default is that of the release which `uses` names.
    default: ""
  diff:
    description: The revision whose difference to aim at. An empty one aims nowhere.
    default: ${{ github.event.pull_request.base.sha }}
  base:
    description: The program of a build from before the change. Findings that it has too do not fail the job.
    default: ""
  seconds:
    description: How long to search, if not as long as pixelfuzz.toml says
    default: ""
  flags:
    description: Flags that pixelfuzz.toml may not set, such as `--expose /opt/data`
    default: ""
  name:
    description: Tells this job's corpus, artifact and alerts from those of other jobs
    default: pixelfuzz
  code-scanning:
    description: Whether to upload the findings to code scanning, which needs `security-events` permission
    default: "true"

runs:
  using: composite
  steps:
    - name: Install pixelfuzz
      shell: bash
      env:
        PACKAGE: ${{ inputs.package }}
        REPOSITORY: ${{ github.action_repository }}
        TAG: ${{ github.action_ref }}
      run: |
        as_root() { if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi; }
        if ! command -v Xvfb >/dev/null || [[ ! -e /usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf ]]; then
          as_root apt-get update -qq
          as_root apt-get install -y -qq --no-install-recommends xvfb fonts-dejavu-core dbus-daemon
        fi
        # Ubuntu forbids the namespaces of the full sandbox. Only a machine that is thrown away is changed.
        if [[ $RUNNER_ENVIRONMENT == github-hosted ]]; then
          as_root sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0 || true
        fi
        package=${PACKAGE:-$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$TAG/pixelfuzz-${TAG#v}-x86_64-linux.tar.gz}
        prefix=$(mktemp -d -p "$RUNNER_TEMP")
        if [[ -f $package ]]; then cat "$package"; else curl -fsSL --retry 3 "$package"; fi |
          tar -xz --strip-components=1 -C "$prefix"
        echo "$prefix/bin" >>"$GITHUB_PATH"

    - name: Restore the corpus
      uses: actions/cache/restore@v4
      with:
        path: pixelfuzz-corpus
        key: ${{ inputs.name }}-corpus-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.name }}-corpus-

    - name: Fuzz
      shell: bash
      env:
        PIXELFUZZ_DIFF: ${{ inputs.diff }}
        PIXELFUZZ_FLAGS: ${{ inputs.flags }}
        BASE: ${{ inputs.base }}
        TIME: ${{ inputs.seconds }}
      run: |
        status=0
        pixelfuzz-ci ${BASE:+"--base=$BASE"} ${TIME:+"-V=$TIME"} || status=$?
        [[ ! -f pixelfuzz-results/summary.md ]] || cat pixelfuzz-results/summary.md >>"$GITHUB_STEP_SUMMARY"
        [[ ! -s pixelfuzz-results/pixelfuzz.sarif ]] || echo "finished=true" >>"$GITHUB_OUTPUT"
        exit "$status"
      id: fuzz

    - name: Keep the corpus
      if: always() && steps.fuzz.outputs.finished == 'true'
      uses: actions/cache/save@v4
      with:
        path: pixelfuzz-corpus
        key: ${{ inputs.name }}-corpus-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Upload the report and the findings
      if: always() && steps.fuzz.outputs.finished == 'true'
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.name }}
        path: pixelfuzz-results

    - name: Upload the findings to code scanning
      if: always() && steps.fuzz.outputs.finished == 'true' && inputs.code-scanning == 'true'
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: pixelfuzz-results/pixelfuzz.sarif
        category: ${{ inputs.name }}
