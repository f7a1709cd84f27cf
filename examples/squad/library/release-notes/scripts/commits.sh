#!/usr/bin/env bash
set -euo pipefail
last=$(git describe --tags --abbrev=0 2>/dev/null || true)
git log --format='- %s' "${last:+$last..}HEAD"
