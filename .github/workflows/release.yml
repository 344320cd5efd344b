# NOT YET RUN: this file has been checked with actionlint only.
# It builds the binary, the wheel and the npm tarball for each platform, and drafts a release. It publishes to no registry.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, platform: linux-x64 }
          - { os: ubuntu-22.04-arm, platform: linux-arm64 }
          - { os: macos-14, platform: macos-arm64 }
          - { os: windows-2022, platform: windows-x64 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup default 1.95
      - name: Build and try the binary
        run: |
          cargo build --release --locked -p hak-cli
          target/release/hak demo
          mkdir dist
          tar -czf "dist/hak-${{ matrix.platform }}.tar.gz" LICENSE -C target/release "hak${{ runner.os == 'Windows' && '.exe' || '' }}"
      - name: Pack the npm tarball
        working-directory: bindings/node
        run: |
          npm ci --ignore-scripts
          cargo build --release --locked --config small.toml -p hak-cli -p hak-node
          node build.js ../../target/release
          mv "$(npm pack --silent)" "../../dist/hak-agent-kit-${{ matrix.platform }}.tgz"
      - name: Build the wheel
        run: pip wheel --no-deps --wheel-dir dist --config-settings "maturin.build-args=--compatibility pypi" .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --generate-notes --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ secrets.GITHUB_TOKEN }}
