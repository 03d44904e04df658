name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  package:
    runs-on: ubuntu-24.04
    # The binary runs wherever glibc is at least as new as here.
    container: debian:12
    steps:
      - name: Install Git and gh
        run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git gh
      - uses: actions/checkout@v4
      - name: Build and try the packages
        run: scripts/package
      - name: Publish them
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        shell: bash
        run: |
          cd target/package
          # The action finds its tarball by the tag.
          ls "pixelfuzz-${GITHUB_REF_NAME#v}-x86_64-linux.tar.gz"
          sha256sum -- *.tar.gz *.deb >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file ../../CHANGELOG.md -- *.tar.gz *.deb SHA256SUMS
