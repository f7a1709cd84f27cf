#!/usr/bin/env bash
set -euo pipefail
echo "$(($(wc -w <"${1:?give a file}"))) words"
