//! Work that must be tidied up after, even when the user or a parent process says stop.

use std::io;

/// How a piece of work ended.
pub enum Ending<T> {
    Finished(T),
    /// By a signal, with the exit code that a shell would report for it.
    Stopped(u8),
}

/// From here on, Ctrl-C does not end this process. The programs that it starts still get it.
pub fn ignore_interrupts() -> io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        tokio::select! {
            biased;
            caught = tokio::signal::ctrl_c() => caught,
            () = async {} => Ok(()),
        }
    })
}

/// Drives `work` until it finishes or a signal comes. From here on, signals do not end the
/// process: the caller tidies up and exits.
pub fn until_stopped<T>(work: impl Future<Output = T>) -> io::Result<Ending<T>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ending = runtime.block_on(async {
        // Biased, so that signals are being caught before the work starts.
        tokio::select! {
            biased;
            code = stop_request() => code.map(Ending::Stopped),
            done = work => Ok(Ending::Finished(done)),
        }
    });
    // A thread that waits on stdin or on a child would keep an ordinary shutdown waiting.
    runtime.shutdown_background();
    ending
}

#[cfg(unix)]
async fn stop_request() -> io::Result<u8> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut hangup = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(tokio::select! {
        _ = hangup.recv() => 129,
        _ = interrupt.recv() => 130,
        _ = terminate.recv() => 143,
    })
}

#[cfg(not(unix))]
async fn stop_request() -> io::Result<u8> {
    tokio::signal::ctrl_c().await.map(|()| 130)
}
