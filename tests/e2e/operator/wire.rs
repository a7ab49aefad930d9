//! What the stand-in servers of these tests share: a port, a request, and a way to pass it on.

use std::io::{self, BufRead, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

/// Has `answer` serve each connection to a loopback port until the tests end, and gives the port.
pub fn serve(answer: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let answer = Arc::new(answer);
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || answer(socket));
        }
    });
    port
}

/// The port in a URL, or in `host:port`.
pub fn port_of(url: &str) -> u16 {
    let address = url.trim_start_matches("http://").split('/').next().unwrap();
    address.rsplit(':').next().unwrap().parse().unwrap()
}

/// Copies bytes both ways between `client` and a loopback port.
pub fn splice(mut client: TcpStream, port: u16) -> io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port))?;
    let mut from_client = client.try_clone()?;
    let mut to_server = server.try_clone()?;
    thread::spawn(move || {
        let _ = io::copy(&mut from_client, &mut to_server);
        to_server.shutdown(Shutdown::Write)
    });
    io::copy(&mut server, &mut client)?;
    client.shutdown(Shutdown::Write)
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub target: String,
    /// Whole lines, without their ends.
    pub headers: Vec<String>,
    pub body: String,
}

impl Request {
    pub fn read(socket: impl Read) -> io::Result<Self> {
        let mut reader = io::BufReader::new(socket);
        let mut lines = reader.by_ref().lines();
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let headers = lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let mut words = first.split(' ').map(String::from);
        let [method, target] = [(); 2].map(|()| words.next().unwrap_or_default());
        let mut request = Self { method, target, headers, body: String::new() };
        let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_string(&mut request.body)?;
        Ok(request)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut pairs = self.headers.iter().filter_map(|line| line.split_once(": "));
        pairs.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// Puts it to a loopback port, and writes the reply to `client`.
    pub fn forward(&self, port: u16, mut client: impl Write) -> io::Result<()> {
        let Self { method, target, headers, body } = self;
        let headers = headers.join("\r\n");
        let mut server = TcpStream::connect(("127.0.0.1", port))?;
        write!(
            server,
            "{method} {target} HTTP/1.1\r\n{headers}\r\nconnection: close\r\n\r\n{body}"
        )?;
        io::copy(&mut server, &mut client)?;
        client.flush()
    }
}

pub fn reply(mut socket: impl Write, status: u16, body: &str) -> io::Result<()> {
    let length = body.len();
    write!(
        socket,
        "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
    )
}
