//! A TCP relay on loopback, in front of the tests' own database, that can be cut.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinSet};

#[derive(Default)]
struct State {
    is_down: bool,
    catches_next_commit: Option<oneshot::Sender<CaughtCommit>>,
    relays: JoinSet<()>,
}

/// A commit on its way to the server. Both ends of its connection stay open until they are dropped.
pub(crate) struct CaughtCommit {
    pub(crate) client: Option<TcpStream>,
    server: TcpStream,
    message: Vec<u8>,
}

impl CaughtCommit {
    /// Lets it reach the server, and keeps the server's answer from the client.
    pub(crate) async fn deliver(&mut self) {
        self.server.write_all(&self.message).await.unwrap();
        let mut answer = Vec::new();
        // ReadyForQuery, outside a transaction.
        while !answer.ends_with(b"Z\0\0\0\x05I") {
            answer.push(self.server.read_u8().await.unwrap());
        }
    }
}

pub(crate) struct Proxy {
    /// The database's URL by way of the proxy, without TLS so that a commit can be seen.
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
    listening: AbortHandle,
}

impl Proxy {
    /// `url` has the form `postgres://user:password@host:port/database?parameters`.
    pub(crate) async fn start(url: &str) -> Self {
        let (login, rest) = url.split_once('@').unwrap();
        let (server, database) = rest.split_once('/').unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!(
            "{login}@{}/{database}&sslmode=disable",
            listener.local_addr().unwrap()
        );
        let state = Arc::<Mutex<State>>::default();
        let (shared, server) = (Arc::clone(&state), server.to_owned());
        let listening = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let relay = relay(client, server.clone(), Arc::clone(&shared));
                let mut state = shared.lock();
                if !state.is_down {
                    state.relays.spawn(async move { drop(relay.await) });
                }
            }
        });
        Self {
            url,
            state,
            listening: listening.abort_handle(),
        }
    }

    /// Closes every connection, and each new one until [`Proxy::restore`].
    pub(crate) async fn cut(&self) {
        let mut relays = {
            let mut state = self.state.lock();
            state.is_down = true;
            std::mem::take(&mut state.relays)
        };
        relays.shutdown().await;
    }

    pub(crate) fn restore(&self) {
        self.state.lock().is_down = false;
    }

    pub(crate) fn catch_next_commit(&self) -> oneshot::Receiver<CaughtCommit> {
        let (catcher, caught) = oneshot::channel();
        self.state.lock().catches_next_commit = Some(catcher);
        caught
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.listening.abort();
        self.state.lock().relays.abort_all();
    }
}

async fn relay(
    mut client: TcpStream,
    server: String,
    state: Arc<Mutex<State>>,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut up, mut down) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let (catcher, message) = loop {
        tokio::select! {
            read = client.read(&mut up) => {
                let sent = &up[..read?];
                if sent.is_empty() {
                    return Ok(());
                }
                let is_commit = sent.windows(11).any(|word| word == b"hak_commit(");
                let catcher = state.lock().catches_next_commit.take_if(|_| is_commit);
                if let Some(catcher) = catcher {
                    let mut message = sent.to_vec();
                    // The statements end at the first zero after the message's header.
                    while message.last() != Some(&0) {
                        message.push(client.read_u8().await?);
                    }
                    break (catcher, message);
                }
                server.write_all(sent).await?;
            }
            read = server.read(&mut down) => match read? {
                0 => return Ok(()),
                count => client.write_all(&down[..count]).await?,
            },
        }
    };
    let client = Some(client);
    let _ = catcher.send(CaughtCommit {
        client,
        server,
        message,
    });
    Ok(())
}
