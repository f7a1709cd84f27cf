//! A run that is still going on, to be watched, raced, capped or killed.

use std::fs::{self, File};
use std::process::{Child, Command, Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use super::{Project, Run};

/// Only a hang takes this long, however busy the machine is.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Running {
    pub child: Child,
    project: Project,
    args: String,
    streams: tempfile::TempDir,
}

impl Project {
    pub fn start(&self, args: &str) -> Running {
        self.start_as(self.command(args), args)
    }

    /// Starts a command that stands for the binary with `args`, as the leader of a process group.
    pub fn start_as(&self, mut command: Command, args: &str) -> Running {
        let streams = super::temp_dir();
        let file = |name| File::create(streams.path().join(name)).unwrap();
        command.stdin(Stdio::null()).stdout(file("out")).stderr(file("err"));
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = command.spawn().unwrap();
        Running { child, project: self.clone(), args: args.to_owned(), streams }
    }

    /// Runs a command with 512 MiB of memory and 20 seconds of processor time. Windows has no such
    /// caps, so there only a hang is caught.
    #[track_caller]
    pub fn capped(&self, args: &str) -> Run {
        if cfg!(windows) {
            return self.start(args).finish();
        }
        let mut shell = self.program("sh");
        shell.args(["-c", "ulimit -d 524288; ulimit -t 20; exec \"$@\"", "sh"]);
        shell.arg(env!("CARGO_BIN_EXE_skillpm")).args(shlex::split(args).unwrap());
        self.start_as(shell, args).finish()
    }
}

impl Running {
    fn stream(&self, name: &str) -> Vec<u8> {
        fs::read(self.streams.path().join(name)).unwrap()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits until `is_met`, or until the run ends.
    #[track_caller]
    pub fn until(&mut self, mut is_met: impl FnMut(&Self) -> bool) {
        let start = Instant::now();
        while !is_met(self) && !self.has_ended() {
            assert!(start.elapsed() < PATIENCE, "`{}` hangs:\n{}", self.args, self.stderr());
            thread::sleep(Duration::from_millis(3));
        }
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stream("err")).into_owned()
    }

    #[track_caller]
    pub fn finish(mut self) -> Run {
        self.until(|_| false);
        let status = self.child.wait().unwrap();
        let output = Output { status, stdout: self.stream("out"), stderr: self.stream("err") };
        self.project.ran(&self.args, output)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}
