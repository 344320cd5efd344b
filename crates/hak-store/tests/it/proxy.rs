//! A TCP relay on loopback, in front of the tests' own database, that can be cut.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};

#[derive(Default)]
struct State {
    is_down: bool,
    cuts_next_commit: bool,
    relays: JoinSet<()>,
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

    /// Closes the connection of the next commit, and lets the commit reach the server a little later.
    pub(crate) fn lose_next_commit_reply(&self) {
        self.state.lock().cuts_next_commit = true;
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
    loop {
        tokio::select! {
            read = client.read(&mut up) => {
                let sent = &up[..read?];
                if sent.is_empty() {
                    return Ok(());
                }
                let is_armed = state.lock().cuts_next_commit;
                if is_armed && sent.windows(7).any(|word| word == b"COMMIT\0") {
                    state.lock().cuts_next_commit = false;
                    drop(client);
                    tokio::time::sleep(Duration::from_millis(300)).await;
                    server.write_all(sent).await?;
                    server.shutdown().await?;
                    return server.read_to_end(&mut down).await.map(drop);
                }
                server.write_all(sent).await?;
            }
            read = server.read(&mut down) => match read? {
                0 => return Ok(()),
                count => client.write_all(&down[..count]).await?,
            },
        }
    }
}
