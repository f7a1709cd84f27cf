//! Version 2 of git's protocol: the two requests that skillpm makes, and their answers.
//!
//! An answer that is not well formed is an error of the kind [`ErrorKind::InvalidData`].

use std::io::{self, ErrorKind, Read, Write};
use std::ops::ControlFlow;

use gix_packetline::PacketLineRef::Flush;
use gix_packetline::blocking_io::{StreamingPeekableIter, encode};

use crate::model::ObjectId;
use crate::source::git::refs::Refs;

/// Leaves out the refs of pull requests, of which a forge may have a hundred thousand.
pub fn refs_request() -> io::Result<Vec<u8>> {
    let arguments = ["peel", "ref-prefix HEAD", "ref-prefix refs/heads/", "ref-prefix refs/tags/"];
    request("ls-refs", arguments.map(str::to_owned))
}

pub fn fetch_request(ids: &[ObjectId], options: &[&str]) -> io::Result<Vec<u8>> {
    let options = ["ofs-delta"].iter().chain(options).map(|option| (*option).to_owned());
    let wants = ids.iter().map(|id| format!("want {id}"));
    request("fetch", options.chain(wants).chain(["no-progress", "done"].map(str::to_owned)))
}

fn request(command: &str, arguments: impl IntoIterator<Item = String>) -> io::Result<Vec<u8>> {
    let mut request = Vec::new();
    encode::text_to_write(format!("command={command}").as_bytes(), &mut request)?;
    encode::delim_to_write(&mut request)?;
    for argument in arguments {
        encode::text_to_write(argument.as_bytes(), &mut request)?;
    }
    encode::flush_to_write(&mut request)?;
    Ok(request)
}

fn invalid(why: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why.to_string())
}

pub struct Answer<R>(StreamingPeekableIter<R>);

impl<R: Read> Answer<R> {
    pub fn new(body: R) -> Self {
        Self(StreamingPeekableIter::new(body, &[Flush], false))
    }

    /// The next line, or `None` at the packet that ends a message.
    fn line(&mut self) -> io::Result<Option<String>> {
        let packet = match self.0.read_line() {
            None => return Ok(None),
            // This is how a server turns down an argument that it does not know.
            Some(Err(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                return Err(invalid("the server ended its answer early"));
            }
            Some(packet) => packet?.map_err(|_| invalid("the answer is not in git's protocol"))?,
        };
        let line = String::from_utf8_lossy(packet.as_slice().unwrap_or_default());
        match line.trim_end().strip_prefix("ERR ") {
            Some(said) => Err(invalid(format!("the server said: {said}"))),
            None => Ok(Some(line.trim_end().to_owned())),
        }
    }

    /// Passes over one message, such as the list of what the server can do.
    pub fn skip_message(&mut self) -> io::Result<()> {
        while self.line()?.is_some() {}
        self.0.reset();
        Ok(())
    }

    /// Reads lines like `ID refs/tags/v1 peeled:ID`.
    pub fn refs(mut self) -> io::Result<Refs> {
        let mut refs = Refs::default();
        while let Some(line) = self.line()? {
            let mut words = line.split(' ');
            let (id, name) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
            let peeled = words.find_map(|word| word.strip_prefix("peeled:"));
            refs.insert(name, peeled.unwrap_or(id)).map_err(invalid)?;
        }
        refs.checked().map_err(|error| invalid(&error.notice().message))
    }

    /// Streams the pack that answers a fetch. Its own checksum tells whether it is whole.
    pub fn copy_pack(mut self, into: &mut impl Write) -> io::Result<()> {
        while self.line()?.ok_or_else(|| invalid("the server sent no pack"))? != "packfile" {}
        let mut pack = self.0.as_read_with_sidebands(|is_error, _| match is_error {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        });
        io::copy(&mut pack, into).map(drop)
    }
}
