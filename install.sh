#!/bin/sh
# Installs a release of skillpm for this machine, after checking its checksum. It needs no root.
set -eu

# `scripts/dist` fills these in, in the copy that is part of a release.
version=
base_url=

usage() {
    cat <<END
Usage: install.sh [--version X.Y.Z] [--base-url URL] [--dir FOLDER]

  --version   The release to install${version:+ [default: $version]}
  --base-url  Where the releases are, each in a folder like v0.2.0${base_url:+ [default: $base_url]}
  --dir       Where the program goes [default: ~/.local/bin]

SKILLPM_VERSION, SKILLPM_BASE_URL and SKILLPM_INSTALL_DIR do the same.
END
}

fail() {
    printf 'error: %s\n' "$1" >&2
    exit 2
}

has() {
    command -v "$1" >/dev/null
}

target() {
    case $(uname -s)-$(uname -m) in
    Linux-x86_64) echo x86_64-unknown-linux-musl ;;
    Linux-aarch64) echo aarch64-unknown-linux-musl ;;
    Darwin-x86_64) echo x86_64-apple-darwin ;;
    Darwin-arm64) echo aarch64-apple-darwin ;;
    MINGW* | MSYS*) echo x86_64-pc-windows-gnu ;;
    *) fail "there is no release for $(uname -sm); build it with \`cargo install\`" ;;
    esac
}

# The address may hold a password, so the messages leave it out.
download() {
    if has curl; then
        curl --fail --silent --show-error --location --retry 2 --output "$work/$1" --url "$release/$1"
    elif has wget; then
        wget -q -O "$work/$1" -- "$release/$1"
    else
        fail "it takes curl or wget to download skillpm"
    fi || fail "could not download $1 of release $version; check the version and the base URL"
}

sha256() {
    if has sha256sum; then sha256sum; else shasum -a 256; fi | cut -c 1-64
}

# Nothing runs before the last line, so a script that was cut short does nothing.
main() {
    version=${SKILLPM_VERSION:-$version} base_url=${SKILLPM_BASE_URL:-$base_url} dir=${SKILLPM_INSTALL_DIR-}
    while [ $# -gt 0 ]; do
        case $1 in
        -h | --help) usage && return ;;
        --version=* | --base-url=* | --dir=*) option=${1%%=*} value=${1#*=} ;;
        --version | --base-url | --dir)
            option=$1 value=${2-}
            shift
            ;;
        *) fail "unknown argument \`$1\`; see --help" ;;
        esac
        [ -n "$value" ] || fail "$option needs a value"
        case $option in
        --version) version=$value ;;
        --base-url) base_url=$value ;;
        --dir) dir=$value ;;
        esac
        shift
    done
    version=${version#v}
    case $version in
    [!0-9]* | *[!0-9A-Za-z.+-]* | "") fail "name a release, as in \`--version 0.2.0\`" ;;
    esac
    [ -n "$base_url" ] || fail "say where the releases are, with \`--base-url URL\`"
    case $base_url in /*) base_url=file://$base_url ;; esac
    release=${base_url%/}/v$version dir=${dir:-$HOME/.local/bin} name=skillpm-$(target)
    case $name in *windows*) program=skillpm.exe ;; *) program=skillpm ;; esac
    case $dir in \~ | \~/*) dir=$HOME${dir#?} ;; -*) dir=./$dir ;; esac

    work=$(mktemp -d) new=$dir/.new-$$-$program
    trap 'rm -rf "$work" "$new"' EXIT
    trap 'exit 130' HUP INT TERM
    download "$name.tar.gz"
    download "$name.tar.gz.sha256"
    found=$(sha256 <"$work/$name.tar.gz")
    [ -n "$found" ] || fail "it takes sha256sum or shasum to check the download"
    [ "$found" = "$(cut -c 1-64 "$work/$name.tar.gz.sha256")" ] ||
        fail "$name.tar.gz does not match its checksum, so nothing was installed"

    # A rename replaces a skillpm that is running, and never leaves half of one.
    [ ! -d "$dir/$program" ] || fail "$dir/$program is a folder"
    { mkdir -p "$dir" && touch "$new"; } || fail "could not write in $dir; name another folder with --dir"
    tar -xzOf - "$name/bin/$program" <"$work/$name.tar.gz" >"$new" || fail "could not unpack $name.tar.gz"
    chmod 755 "$new"
    installed=$("$new" --version) || fail "the program in $name.tar.gz does not run here"
    [ "$installed" = "skillpm $version" ] || fail "release $version holds $installed, so nothing was installed"
    mv -f "$new" "$dir/$program"
    printf 'Installed %s in %s\n' "$installed" "$dir"
    dir=$(CDPATH='' cd "$dir" && pwd)
    found=$(command -v skillpm) || found=
    if [ -z "$found" ] || ! cmp -s "$found" "$dir/$program"; then
        [ -z "$found" ] || printf 'But the skillpm on your PATH is %s\n' "$found"
        printf 'So that your shell and your agent programs find it, add this to your profile:\n'
        # shellcheck disable=SC2016 # It is for the reader's shell to expand.
        printf '    export PATH="%s:$PATH"\n' "$(printf %s "$dir" | sed 's/[\\"$`]/\\&/g')"
    fi
}

main "$@"
