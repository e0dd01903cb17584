# Written by `buildcfg ci`. It builds what ck.toml selects, and makes a package index of it.
name: Kernels

on:
  push:
    # The run of a tag can restore only the caches that the default branch has saved.
    branches: ["main", "master"]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      matrix: ${{ steps.matrix.outputs.matrix }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install -r .ck-ci/requirements.txt
      - id: matrix
        run: |
          matrix=$(python -m buildcfg matrix --format github)
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  build:
    name: ${{ matrix.name }}
    needs: plan
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install -r .ck-ci/requirements.txt
      - run: sudo apt-get update && sudo apt-get install -y ccache
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/ck-kernels
            ~/.cache/zig
          key: kernels-${{ matrix.name }}--${{ github.sha }}
          restore-keys: kernels-${{ matrix.name }}--
      - name: Build and audit
        # xargs undoes shell quoting, and runs nothing that the text holds.
        run: printf '%s' "$ARGS" | xargs python -m buildcfg build --manylinux --dist-dir "parts/$GROUP"
        env:
          ARGS: ${{ matrix.wheels }} ${{ matrix.args }} ${{ github.ref_type == 'tag' && '--release' || '' }}
          GROUP: ${{ matrix.group }}
      - uses: actions/upload-artifact@v4
        with:
          name: part-${{ matrix.name }}
          path: parts/
          if-no-files-found: error

  index:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install -r .ck-ci/requirements.txt
      - uses: actions/download-artifact@v4
        with:
          pattern: part-*
          path: parts
          merge-multiple: true
      - run: python -m buildcfg gather parts --index site
      - uses: actions/upload-artifact@v4
        with:
          name: index
          path: site/
          if-no-files-found: error
