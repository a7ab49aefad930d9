//! The other end of a webhook.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use fairplay_tests::wait_for;
use serde_json::Value;

pub struct Receiver {
    pub url: String,
    /// Every message that came, refused or not.
    messages: Arc<Mutex<Vec<Value>>>,
    refusals: usize,
}

impl Receiver {
    /// It answers the first `refusals` messages with 500, and repeats their headers in that reply.
    pub fn start(refusals: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let messages = Arc::<Mutex<Vec<Value>>>::default();
        let sink = messages.clone();
        thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let Some((head, message)) = request(&socket) else { continue };
                let mut messages = sink.lock().unwrap();
                let status = if messages.len() < refusals { 500 } else { 200 };
                messages.push(message);
                let _ = write!(socket, "HTTP/1.1 {status} \r\nconnection: close\r\n\r\n{head}");
            }
        });
        Self { url, messages, refusals }
    }

    pub fn all(&self) -> Vec<Value> {
        self.messages.lock().unwrap().clone()
    }

    /// Waits until it has accepted this news of an alert.
    #[track_caller]
    pub fn wait_for(&self, alert: &str, status: &str) -> Value {
        wait_for(&format!("{alert} to be {status}"), || {
            let mut accepted = self.all().into_iter().skip(self.refusals);
            accepted.find(|message| message["alert"] == alert && message["status"] == status)
        })
    }
}

fn request(socket: &TcpStream) -> Option<(String, Value)> {
    let (mut reader, mut head) = (BufReader::new(socket), String::new());
    while reader.read_line(&mut head).ok()? > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "))?;
    let message = serde_json::from_reader(reader.take(length.parse().ok()?)).ok()?;
    Some((head, message))
}
