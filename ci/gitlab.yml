# Include this file, and extend `.pixelfuzz` in a job that has your application built in a Debian or Ubuntu image:
#
#   gui:
#     extends: .pixelfuzz
#     variables:
#       PIXELFUZZ_PACKAGE: the URL or path of pixelfuzz's tarball
#     before_script:
#       - make CFLAGS="-g -O1"
#
# PIXELFUZZ_BASE may name the program of a build from before the change, and PIXELFUZZ_FLAGS may have further flags.
.pixelfuzz:
  variables:
    PIXELFUZZ_DIFF: $CI_MERGE_REQUEST_DIFF_BASE_SHA
  cache:
    key: pixelfuzz-$CI_JOB_NAME_SLUG-$CI_COMMIT_REF_SLUG
    fallback_keys:
      - pixelfuzz-$CI_JOB_NAME_SLUG-$CI_DEFAULT_BRANCH
    paths:
      - pixelfuzz-corpus
    when: always
  script:
    - |
      if ! command -v Xvfb >/dev/null || [ ! -e /usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf ]; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
          xvfb fonts-dejavu-core dbus-daemon ca-certificates curl git
      fi
    - prefix=$(mktemp -d)
    - |
      if [ -f "$PIXELFUZZ_PACKAGE" ]; then cat "$PIXELFUZZ_PACKAGE"; else curl -fsSL --retry 3 "$PIXELFUZZ_PACKAGE"; fi |
        tar -xz --strip-components=1 -C "$prefix"
    - PATH="$prefix/bin:$PATH" pixelfuzz-ci ${PIXELFUZZ_BASE:+"--base=$PIXELFUZZ_BASE"}
  artifacts:
    when: always
    expose_as: pixelfuzz
    paths:
      - pixelfuzz-results/
    reports:
      junit: pixelfuzz-results/regressions.xml
