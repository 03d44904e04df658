# A workflow for your own repository. Replace OWNER with the owner of pixelfuzz's repository, and VERSION with a release's tag.
name: GUI
on:
  pull_request:
  # Pull requests start from the corpus of the default branch.
  push:
    branches: [main]
permissions:
  contents: read
  security-events: write
jobs:
  fuzz:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Build with debug information
        run: make CFLAGS="-g -O1"
      - uses: OWNER/pixelfuzz@VERSION
