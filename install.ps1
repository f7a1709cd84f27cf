# Installs a release of skillpm on Windows, after checking its checksum. It needs no administrator.
#
#   -Version X.Y.Z  The release to install
#   -BaseUrl URL    Where the releases are, each in a folder like v0.2.0
#   -Dir FOLDER     Where the program goes, by default .local\bin in your home
#
# All of it is one block, so that piping it to `iex` leaves nothing in the caller's shell.
# Without the trap, an unknown parameter would be reported and the exit code still be 0.
trap { break }
& {
    [CmdletBinding(PositionalBinding = $false)]
    param(
        [string] $Version = $env:SKILLPM_VERSION,
        [string] $BaseUrl = $env:SKILLPM_BASE_URL,
        [string] $Dir = $env:SKILLPM_INSTALL_DIR
    )
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'

    # `scripts/dist` fills these in, in the copy that is part of a release.
    if (-not $Version) { $Version = '' }
    if (-not $BaseUrl) { $BaseUrl = '' }

    $Version = $Version.TrimStart('v')
    if ($Version -notmatch '^[0-9][0-9A-Za-z.+-]*$') { throw 'Name a release, as in -Version 0.2.0.' }
    if (-not $BaseUrl) { throw 'Say where the releases are, with -BaseUrl URL.' }
    if (-not $Dir) { $Dir = Join-Path $HOME '.local/bin' }
    $Dir = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Dir)

    [string] $name = 'skillpm-x86_64-pc-windows-gnu'
    [string] $work = Join-Path ([IO.Path]::GetTempPath()) ([IO.Path]::GetRandomFileName())
    Push-Location -LiteralPath ([IO.Directory]::CreateDirectory($work).FullName)
    try {
        foreach ($file in "$name.tar.gz", "$name.tar.gz.sha256") {
            try {
                Invoke-WebRequest -UseBasicParsing -Uri "$($BaseUrl.TrimEnd('/'))/v$Version/$file" -OutFile $file
            } catch {
                throw "Could not download $file of release ${Version}: $($_.Exception.Message)"
            }
        }
        [string] $expected = "$(Get-Content "$name.tar.gz.sha256")".Split(' ')[0]
        [byte[]] $archive = [IO.File]::ReadAllBytes((Join-Path $work "$name.tar.gz"))
        [byte[]] $found = [Security.Cryptography.SHA256]::Create().ComputeHash($archive)
        if ([BitConverter]::ToString($found).Replace('-', '') -ne $expected) {
            throw "$name.tar.gz does not match its checksum, so nothing was installed."
        }
        tar -xzf "$name.tar.gz" "$name/bin/skillpm.exe"
        if ($LASTEXITCODE -ne 0) { throw "Could not unpack $name.tar.gz." }

        # Windows lets a running program be renamed, but not replaced, and a host may be running this one.
        [string] $program = Join-Path ([IO.Directory]::CreateDirectory($Dir).FullName) 'skillpm.exe'
        [IO.File]::Copy((Join-Path $work "$name/bin/skillpm.exe"), "$program.new", $true)
        if ([IO.File]::Exists($program)) { [IO.File]::Move($program, "$program.$([guid]::NewGuid()).old") }
        [IO.File]::Move("$program.new", $program)
        foreach ($old in [IO.Directory]::GetFiles($Dir, 'skillpm.exe.*.old')) {
            Remove-Item -LiteralPath $old -ErrorAction SilentlyContinue
        }
    } finally {
        Pop-Location
        Remove-Item -LiteralPath $work -Recurse -Force
    }

    "Installed skillpm $Version in $Dir"
    if ($env:PATH.Split([IO.Path]::PathSeparator).TrimEnd('\') -notcontains $Dir.TrimEnd('\')) {
        'So that your shell and your agent programs find it, run this, and then open a new terminal:'
        "    [Environment]::SetEnvironmentVariable('Path', '$($Dir.Replace("'", "''"));' + [Environment]::GetEnvironmentVariable('Path', 'User'), 'User')"
    }
} @args
