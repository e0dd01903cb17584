# One job for each target (or shard) of ck.toml's [ci] presets, or else of its selection.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:
    inputs:
      selection:
        description: Flags of `buildcfg matrix`, such as --dtypes fp16 --gpu-targets cpu,gfx11
        default: ""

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
      - run: python -m pip install beautifulsoup4 pydantic rich tomli
      - id: matrix
        # xargs undoes shell quoting, and runs nothing that the text holds.
        run: |
          matrix=$(printf '%s' "$SELECTION" | xargs python -m buildcfg matrix --format github)
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"
        env:
          SELECTION: ${{ inputs.selection }}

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
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/ck-kernels
            ~/.cache/zig
          key: compilers-${{ matrix.name }}-${{ github.sha }}
          restore-keys: compilers-${{ matrix.name }}-
      - run: sudo apt-get update && sudo apt-get install -y ccache && python -m pip install nox
      - name: Build and audit
        run: printf '%s' "$ARGS" | xargs nox -s build -- --manylinux --dist-dir "parts/$GROUP"
        env:
          ARGS: ${{ matrix.wheels }} ${{ matrix.args }} ${{ github.ref_type == 'tag' && '--release' || '' }}
          GROUP: ${{ matrix.group }}
      - uses: actions/upload-artifact@v4
        with:
          name: part-${{ matrix.name }}
          path: parts/
          if-no-files-found: error

  gather:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          pattern: part-*
          path: parts
      - name: Gather and audit
        run: python -m pip install nox && nox -s gather -- parts/*
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist/
          if-no-files-found: error
