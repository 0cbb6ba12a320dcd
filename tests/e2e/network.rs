//! What can stand between ranklens and a server, on loopback: TLS and proxies.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::sandbox::Sandbox;

/// A name that only a [`Proxy`] can reach.
pub(crate) const LAB_HOST: &str = "git.lab.example";

/// Serves a plain HTTP server over TLS, with a certificate from an authority of its own.
pub(crate) struct Tls {
    /// Like `127.0.0.1:4000`.
    pub host: String,
    /// A PEM file, alone in its folder.
    pub authority: PathBuf,
}

impl Tls {
    pub(crate) fn before(server: &str, sandbox: &Sandbox) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Lab");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let names = CertificateParams::new(["127.0.0.1".to_owned(), LAB_HOST.to_owned()]);
        let certificate = names.unwrap().signed_by(&key, &authority).unwrap();
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key);
        let (config, server) = (Arc::new(config.unwrap()), server.to_owned());

        let host = listen(move |client| {
            let session = ServerConnection::new(config.clone()).unwrap();
            let mut client = StreamOwned::new(session, client);
            let request = head_of(&mut BufReader::new(&mut client))?;
            let mut server = TcpStream::connect(&server)?;
            let closing = "Connection: close\r\n\r\n";
            write!(server, "{request}X-Forwarded-Proto: https\r\n{closing}")?;
            let mut server = BufReader::new(server);
            write!(client, "{}{closing}", head_of(&mut server)?)?;
            io::copy(&mut server, &mut client)?;
            client.conn.send_close_notify();
            client.flush()
        });
        let authority = sandbox.write("../authorities/lab.pem", authority.pem());
        Self { host, authority }
    }
}

/// An HTTP and SOCKS 5 proxy that leads every connection to one server.
pub(crate) struct Proxy {
    pub host: String,
    /// The hosts that it was asked for.
    pub asked: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub(crate) fn to(server: &str) -> Self {
        let (asked, server) = (Arc::new(Mutex::new(Vec::new())), server.to_owned());
        let record = asked.clone();
        let host = listen(move |mut client| {
            let mut first = [0];
            client.peek(&mut first)?;
            let target = match first {
                [5] => accept_socks(&client)?,
                _ => accept_connect(&mut client)?,
            };
            record.lock().unwrap().push(target);
            let mut server = TcpStream::connect(&server)?;
            let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
            std::thread::spawn(move || io::copy(&mut from, &mut to));
            io::copy(&mut server, &mut client)?;
            client.shutdown(Shutdown::Write)
        });
        Self { host, asked }
    }
}

fn accept_connect(client: &mut TcpStream) -> io::Result<String> {
    let head = head_of(&mut BufReader::new(&*client))?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    Ok(head.split([' ', ':']).nth(1).unwrap().to_owned())
}

fn accept_socks(mut client: &TcpStream) -> io::Result<String> {
    let read = |count: u8| {
        let mut bytes = vec![0; count.into()];
        { client }.read_exact(&mut bytes).map(|()| bytes)
    };
    let mut answers = client;
    read(read(2)?[1])?;
    answers.write_all(&[5, 0])?;
    let name = read(read(5)?[4])?;
    read(2)?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(String::from_utf8(name).unwrap())
}

/// The lines before the first empty one.
fn head_of(stream: &mut impl BufRead) -> io::Result<String> {
    let lines = stream.lines();
    let lines = lines.take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    lines.map(|line| Ok(line? + "\r\n")).collect()
}

fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Clone + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let serve = serve.clone();
            std::thread::spawn(move || serve(client));
        }
    });
    host
}
