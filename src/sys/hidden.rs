//! Reading a line that must not be seen.

use std::io;

/// A line from the terminal, with its own editing keys but no echo. `None` is Ctrl-C, which comes
/// as a key: as a signal it would end the process and leave the echo off.
#[cfg(unix)]
pub fn read_line(on_ready: impl FnOnce() -> io::Result<()>) -> io::Result<Option<String>> {
    use std::io::Read;

    use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex};

    let usual = termios::tcgetattr(io::stdin())?;
    let interrupt = usual.special_codes[SpecialCodeIndex::VINTR];
    let mut hidden = usual.clone();
    hidden.local_modes -= LocalModes::ECHO | LocalModes::ISIG;
    hidden.special_codes[SpecialCodeIndex::VEOL] = interrupt;
    termios::tcsetattr(io::stdin(), OptionalActions::Now, &hidden)?;
    let read = || {
        on_ready()?;
        let mut line = Vec::new();
        for byte in io::stdin().lock().bytes() {
            match byte? {
                b'\n' => break,
                byte if byte == interrupt => return Ok(None),
                byte => line.push(byte),
            }
        }
        String::from_utf8(line).map(Some).map_err(|_| io::Error::other("it is not UTF-8 text"))
    };
    let line = read();
    // The rest of a paste with several lines must not reach the shell.
    termios::tcsetattr(io::stdin(), OptionalActions::Flush, &usual)?;
    line
}

#[cfg(not(unix))]
pub fn read_line(on_ready: impl FnOnce() -> io::Result<()>) -> io::Result<Option<String>> {
    on_ready()?;
    console::Term::stderr().read_secure_line().map(Some)
}
