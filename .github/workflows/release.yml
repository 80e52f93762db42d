name: Release

# A tag such as v0.2.0 makes a draft release. A run started by hand only keeps the archives as artifacts.
on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
    runs-on: ${{ matrix.runner }}
    # The program needs a glibc at least as new as the one that it is built on, which is 2.36 here.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: cargo build --profile dist --locked
      - name: Check that the tag is the program's version
        if: github.ref_type == 'tag'
        run: diff <(target/dist/sayso --version) <(echo "sayso ${GITHUB_REF_NAME#v}")
      - name: Pack
        env:
          NAME: sayso-${{ matrix.target }}
        run: |
          mkdir "$NAME"
          cp -r target/dist/sayso README.md CHANGELOG.md LICENSE config docs packaging "$NAME"
          tar czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: sayso-${{ matrix.target }}.tar.gz
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum sayso-*.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." sayso-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
