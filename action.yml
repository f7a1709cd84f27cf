name: skillpm sync
description: Installs a release of skillpm, and then the skills that skills.lock pins.
inputs:
  version:
    description: The release to install. By default it is the one that this action belongs to.
  base-url:
    description: Where the releases are. By default they are those of this action's repository.
  working-directory:
    description: The folder that holds skills.toml.
    default: .
  args:
    description: More arguments for `skillpm sync --locked`, with spaces between, such as `--all-groups`.
  sync:
    description: With `false`, it only installs skillpm and restores its cache.
    default: "true"
runs:
  using: composite
  steps:
    - name: Install skillpm
      id: install
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        VERSION: ${{ inputs.version }}
        BASE_URL: ${{ inputs.base-url }}
        REPOSITORY: ${{ github.action_repository }}
        ARGS: ${{ inputs.args }}
        SYNC: ${{ inputs.sync }}
      run: |
        own_version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
        own_url=$GITHUB_SERVER_URL/${REPOSITORY:-$GITHUB_REPOSITORY}/releases/download
        bin=$RUNNER_TEMP/skillpm-bin
        PATH=$bin:$PATH sh "$GITHUB_ACTION_PATH/install.sh" --dir "$bin" \
          --version "${VERSION:-$own_version}" --base-url "${BASE_URL:-$own_url}"
        echo "$bin" >> "$GITHUB_PATH"
        echo "SKILLPM_CACHE_DIR=$("$bin/skillpm" cache dir)" >> "$GITHUB_ENV"
        # A saved cache never changes, so a job that may fetch other skills gets another key.
        # skillpm verifies whatever it takes from the cache, so the key need not be a strong hash.
        if [ -f skills.lock ]; then
          echo "key=$(echo "$GITHUB_JOB $SYNC $ARGS" | cat skills.lock - | cksum | tr ' ' -)" >> "$GITHUB_OUTPUT"
        fi
    - name: Cache the skills
      if: steps.install.outputs.key
      uses: actions/cache@v5
      with:
        path: ${{ env.SKILLPM_CACHE_DIR }}
        key: skillpm-${{ runner.os }}-${{ steps.install.outputs.key }}
        restore-keys: skillpm-${{ runner.os }}-
    - name: Sync
      if: inputs.sync != 'false'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
      run: |
        set -f
        skillpm sync --locked $ARGS
