<#
.SYNOPSIS
Installs a release of skillpm on Windows, after checking its checksum. It needs no administrator.
.PARAMETER Version
The release to install. SKILLPM_VERSION does the same.
.PARAMETER BaseUrl
Where the releases are, each in a folder like v0.2.0. SKILLPM_BASE_URL does the same.
.PARAMETER Dir
Where the program goes, by default .local\bin in your home. SKILLPM_INSTALL_DIR does the same.
#>
param(
    [string] $Version = $env:SKILLPM_VERSION,
    [string] $BaseUrl = $env:SKILLPM_BASE_URL,
    [string] $Dir = $env:SKILLPM_INSTALL_DIR
)

# A function keeps these settings out of the shell of someone who pipes the script to `iex`.
function Install-Skillpm([string] $Version, [string] $BaseUrl, [string] $Dir) {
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
        if ((Get-FileHash -Algorithm SHA256 "$name.tar.gz").Hash -ne $expected) {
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
        'Add that folder to PATH, so that your shell and your agent programs find it.'
    }
}

Install-Skillpm $Version $BaseUrl $Dir
