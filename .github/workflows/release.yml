# docs/releasing.md says what the repository's owner sets up. Started by hand, this publishes nothing.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
env:
  SKILLPM_BASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: The tag is the crate's version
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup update stable
      - name: Let the tests make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  # Each script builds one platform's packages into target/dist, and then tests them.
  build:
    strategy:
      matrix:
        include:
          - { platform: linux-x64, os: ubuntu-24.04, script: test-packages }
          - { platform: linux-arm64, os: ubuntu-24.04-arm, script: test-packages }
          - { platform: darwin-x64, os: macos-15-intel, script: test-packages }
          - { platform: darwin-arm64, os: macos-15, script: test-packages }
          - { platform: win32-x64, os: ubuntu-24.04, script: test-windows }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable
      - name: Let the tests make user namespaces
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/${{ matrix.script }}
      - name: Take the launcher and the installers from one platform only
        if: matrix.platform != 'win32-x64'
        run: rm target/dist/install.* target/dist/skillpm-cli-[0-9]*.tgz
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.platform }}
          path: target/dist

  try-on-windows:
    needs: build
    runs-on: windows-latest
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: win32-x64
          path: dist
      - name: Install it in each way, and sync the example
        run: |
          mkdir site && cp -r dist "site/v$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)"
          python -m http.server --bind 127.0.0.1 --directory site 8000 >/dev/null 2>&1 &
          python -m venv venv
          venv/Scripts/pip install --no-index --find-links dist skillpm-cli
          npm install --prefix node --offline --omit optional ./dist/*.tgz
          powershell -NoProfile -File dist/install.ps1 -BaseUrl http://127.0.0.1:8000 -Dir script
          for folder in venv/Scripts node/node_modules/.bin script; do
            git clean -xfdq examples/squad
            "$folder/skillpm" -C examples/squad sync --locked
          done
      - uses: ./
        with:
          base-url: http://127.0.0.1:8000
          working-directory: examples/squad

  draft:
    if: github.event_name == 'push'
    needs: [check, try-on-windows]
    runs-on: ubuntu-latest
    permissions:
      attestations: write
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - uses: actions/attest-build-provenance@v3
        # GitHub attests for a private repository only on its dearest plan.
        if: ${{ !github.event.repository.private }}
        with:
          subject-path: dist/*
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" dist/*
        env:
          GH_TOKEN: ${{ github.token }}

  pypi:
    if: vars.PUBLISH_TO_PYPI == 'true'
    needs: draft
    runs-on: ubuntu-latest
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: mkdir dist && mv ./*.whl dist
      - uses: pypa/gh-action-pypi-publish@release/v1

  npm:
    if: vars.PUBLISH_TO_NPM == 'true'
    needs: draft
    runs-on: ubuntu-latest
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Publish each platform's package, and then the launcher that depends on them
        run: for file in ./skillpm-cli-[a-z]*.tgz ./skillpm-cli-[0-9]*.tgz; do npm publish "$file"; done
