//! Starting other programs.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

/// A command for `program`, which on Windows may be a `.cmd` file such as `npx.cmd`.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    super::inputs::give_up();
    if cfg!(windows)
        && let Some(path) = find(&program)
    {
        return Command::new(path);
    }
    Command::new(program)
}

/// Where `program` is on `PATH`.
pub fn find(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    super::inputs::give_up();
    which::which(program).ok()
}

/// Where `program` is in one folder.
pub fn find_in(program: impl AsRef<OsStr>, folder: &Path) -> Option<PathBuf> {
    super::inputs::give_up();
    which::which(folder.join(program.as_ref())).ok()
}

/// The folders on `PATH` that hold `program`. Unlike [`find`], this lets the run be indexed.
pub fn folders_with(program: &str) -> Vec<PathBuf> {
    let path = super::env::path_as_given("PATH").unwrap_or_default();
    let holds_it = |folder: &PathBuf| {
        super::inputs::note(&folder.join(program), super::inputs::Depth::Kind);
        which::which(folder.join(program)).is_ok()
    };
    std::env::split_paths(&path).filter(|it| it != Path::new("")).filter(holds_it).collect()
}

/// Runs a command to its end, feeding it `input` and collecting what it prints.
/// One that prints nothing for `silence` is killed, and the error is [`ErrorKind::TimedOut`].
pub fn capture(command: &mut Command, input: &[u8], silence: Duration) -> io::Result<Output> {
    converse(command, &[input], silence, None)
}

/// Like [`capture`], but the command is killed after `time`, however much it prints. Whatever it
/// leaves running may keep its output open, so that goes to files and not through pipes.
pub fn capture_within(command: &mut Command, input: &[u8], time: Duration) -> io::Result<Output> {
    let [mut stdout, mut stderr] = [tempfile::tempfile()?, tempfile::tempfile()?];
    command.stdin(Stdio::piped()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.spawn()?;
    feed(child.stdin.take(), &[input]);
    let Some(status) = child.wait_timeout(time)? else {
        child.kill()?;
        let why = format!("it took more than {} seconds", time.as_secs_f64());
        return Err(io::Error::new(ErrorKind::TimedOut, why));
    };
    let read = |file: &mut std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
    };
    Ok(Output { status, stdout: read(&mut stdout)?, stderr: read(&mut stderr)? })
}

/// The most that a command may print, and the most that it may write into a folder.
#[derive(Clone, Copy)]
pub struct Quota<'a> {
    pub folder: &'a Path,
    pub bytes: u64,
}

/// Like [`capture`], but each input after the first is held back until the command has answered.
///
/// A command that writes into the quota's folder is not silent. One that goes past the quota is
/// killed, and the error is [`ErrorKind::FileTooLarge`].
pub fn converse(
    command: &mut Command,
    inputs: &[&[u8]],
    silence: Duration,
    quota: Option<Quota>,
) -> io::Result<Output> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let answered = feed(child.stdin.take(), inputs);
    let (sender, chunks) = mpsc::channel();
    forward(child.stdout.take(), 0, sender.clone());
    forward(child.stderr.take(), 1, sender);

    const POLL: Duration = Duration::from_millis(250);
    let mut streams = [Vec::new(), Vec::new()];
    let (mut quiet_for, mut has_all_output) = (Duration::ZERO, false);
    let (mut written, mut measured_at) = (0, Instant::now());
    loop {
        match chunks.recv_timeout(POLL) {
            Ok((stream, chunk)) => {
                has_all_output |= stream == 0 && chunk.is_empty();
                if stream == 0 {
                    // This fails once all the inputs are written.
                    let _ = answered.send(());
                }
                streams[stream].extend(chunk);
                quiet_for = Duration::ZERO;
            }
            Err(RecvTimeoutError::Disconnected) => break,
            // Something it started, like an SSH control master, may keep its stderr open.
            Err(RecvTimeoutError::Timeout)
                if has_all_output && !quiet_for.is_zero() && child.try_wait()?.is_some() =>
            {
                break;
            }
            Err(RecvTimeoutError::Timeout) => quiet_for += POLL,
        }
        if let Some(quota) = quota
            && measured_at.elapsed() >= POLL
        {
            let before = std::mem::replace(&mut written, bytes_in(quota.folder));
            if written != before {
                quiet_for = Duration::ZERO;
            }
            measured_at = Instant::now();
        }
        let printed = (streams[0].len() + streams[1].len()) as u64;
        let error = if quota.is_some_and(|quota| written.max(printed) > quota.bytes) {
            ErrorKind::FileTooLarge.into()
        } else if quiet_for >= silence {
            let why = format!("no answer for {} seconds", silence.as_secs());
            io::Error::new(ErrorKind::TimedOut, why)
        } else {
            continue;
        };
        child.kill()?;
        child.wait()?;
        return Err(error);
    }
    let status = child.wait()?;
    if quota.is_some_and(|quota| bytes_in(quota.folder) > quota.bytes) {
        return Err(ErrorKind::FileTooLarge.into());
    }
    for (stream, chunk) in chunks.try_iter() {
        streams[stream].extend(chunk);
    }
    let [stdout, stderr] = streams;
    Ok(Output { status, stdout, stderr })
}

/// The bytes in and below a folder. A file that is renamed or removed meanwhile does not count.
fn bytes_in(folder: &Path) -> u64 {
    let mut bytes = 0;
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.metadata() {
            Ok(metadata) if metadata.is_dir() => bytes += bytes_in(&entry.path()),
            Ok(metadata) => bytes += metadata.len(),
            Err(_) => {}
        }
    }
    bytes
}

/// Writes the first input at once, and one more for each signal on the channel that it returns.
fn feed(pipe: Option<impl Write + Send + 'static>, inputs: &[&[u8]]) -> Sender<()> {
    let (sender, signals) = mpsc::channel();
    let inputs = Vec::from_iter(inputs.iter().map(|input| input.to_vec()));
    let Some(mut pipe) = pipe else { return sender };
    thread::spawn(move || {
        for (index, input) in inputs.iter().enumerate() {
            // A child that stops reading says why in its exit status.
            if index > 0 && signals.recv().is_err() || pipe.write_all(input).is_err() {
                return;
            }
        }
    });
    sender
}

/// Passes on what comes through a pipe, and then an empty chunk for its end.
fn forward(pipe: Option<impl Read + Send + 'static>, stream: usize, to: Sender<(usize, Vec<u8>)>) {
    let Some(mut pipe) = pipe else { return };
    thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            if to.send((stream, buffer[..count].to_vec())).is_err() {
                return;
            }
        }
        drop(to.send((stream, Vec::new())));
    });
}

/// Becomes `command`, so that it gets this process's stdio and signals and its exit code is ours.
/// Returns only if it could not be started.
#[cfg(unix)]
pub fn replace_with(command: &mut Command) -> io::Error {
    std::os::unix::process::CommandExt::exec(command)
}

/// Windows cannot replace a process, but the child shares the console and so gets Ctrl-C.
#[cfg(not(unix))]
pub fn replace_with(command: &mut Command) -> io::Error {
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// What this machine calls Python 3. On Windows `python3` is often only a link to a shop.
pub fn python() -> &'static str {
    let names = if cfg!(windows) { ["python", "python3"] } else { ["python3", "python"] };
    names.into_iter().find(|name| find(name).is_some()).unwrap_or(names[0])
}
