//! An MCP server that speaks the older HTTP transport, whose answers come down one open stream.

use std::io::{self, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::support::server::{Request, Response};

#[derive(Default)]
pub struct Sse {
    stream: Mutex<Option<TcpStream>>,
    /// The body of each message that it was sent.
    messages: Mutex<Vec<String>>,
}

impl Sse {
    /// Gives its address too. `answer` answers a message as a streamable HTTP server would.
    pub fn start(answer: fn(&Request) -> Response) -> (String, Arc<Self>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/events", listener.local_addr().unwrap());
        let server = Arc::<Self>::default();
        let shared = server.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = shared.clone();
                thread::spawn(move || server.converse(&client, answer));
            }
        });
        (url, server)
    }

    pub fn saw_a_handshake(&self) -> bool {
        self.messages.lock().unwrap().iter().any(|body| body.contains("notifications/initialized"))
    }

    fn converse(&self, mut client: &TcpStream, answer: fn(&Request) -> Response) -> io::Result<()> {
        let mut reader = BufReader::new(client);
        while let Some(request) = Request::read(&mut reader)? {
            match (&*request.method, &*request.target) {
                ("GET", "/events") => {
                    *self.stream.lock().unwrap() = Some(client.try_clone()?);
                    write!(client, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")?;
                    write!(client, "event: endpoint\ndata: /mcp\n\n")?;
                }
                ("POST", "/mcp") => {
                    self.messages
                        .lock()
                        .unwrap()
                        .push(String::from_utf8_lossy(&request.body).into());
                    client.write_all(&Response::new(202, "").to_bytes())?;
                    let reply = String::from_utf8(answer(&request).body).unwrap();
                    if !reply.is_empty()
                        && let Some(stream) = &mut *self.stream.lock().unwrap()
                    {
                        write!(stream, "event: message\ndata: {reply}\n\n")?;
                    }
                }
                _ => client.write_all(&Response::new(405, "").to_bytes())?,
            }
        }
        Ok(())
    }
}
