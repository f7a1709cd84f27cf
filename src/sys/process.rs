//! Starting other programs.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

/// A command for `program`, which on Windows may be a `.cmd` file such as `npx.cmd`.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    if cfg!(windows)
        && let Some(path) = find(&program)
    {
        return Command::new(path);
    }
    Command::new(program)
}

/// Where `program` is on `PATH`.
pub fn find(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which(program).ok()
}

/// Runs a command to its end, feeding it `input` and collecting what it prints.
/// One that prints nothing for `silence` is killed, and the error is [`ErrorKind::TimedOut`].
pub fn capture(command: &mut Command, input: &[u8], silence: Duration) -> io::Result<Output> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    if let Some(mut stdin) = child.stdin.take().filter(|_| !input.is_empty()) {
        let input = input.to_vec();
        // A child that stops reading says why in its exit status.
        thread::spawn(move || stdin.write_all(&input));
    }
    let (sender, chunks) = mpsc::channel();
    forward(child.stdout.take(), 0, sender.clone());
    forward(child.stderr.take(), 1, sender);

    const POLL: Duration = Duration::from_millis(250);
    let mut streams = [Vec::new(), Vec::new()];
    let (mut quiet_for, mut has_all_output) = (Duration::ZERO, false);
    loop {
        match chunks.recv_timeout(POLL) {
            Ok((stream, chunk)) => {
                has_all_output |= stream == 0 && chunk.is_empty();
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
        if quiet_for >= silence {
            child.kill()?;
            child.wait()?;
            let why = format!("no answer for {} seconds", silence.as_secs());
            return Err(io::Error::new(ErrorKind::TimedOut, why));
        }
    }
    let status = child.wait()?;
    for (stream, chunk) in chunks.try_iter() {
        streams[stream].extend(chunk);
    }
    let [stdout, stderr] = streams;
    Ok(Output { status, stdout, stderr })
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
