//! Standard streams that are sockets, as Node gives a child process. Polling them spares each
//! message two trips through the pool of blocking threads.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::AsyncWrite;

/// Stdin and stdout, if both are sockets.
pub(super) fn streams() -> io::Result<Option<(tokio::net::UnixStream, Output)>> {
    let Some((input, output)) = socket(io::stdin()).zip(socket(io::stdout())) else {
        return Ok(None);
    };
    input.set_nonblocking(true)?;
    let input = tokio::net::UnixStream::from_std(input)?;
    Ok(Some((input, Output::new(output)?)))
}

fn socket(stream: impl AsFd) -> Option<UnixStream> {
    let socket = UnixStream::from(stream.as_fd().try_clone_to_owned().ok()?);
    socket.local_addr().is_ok().then_some(socket)
}

/// A socket that the runtime watches only while it is full. Otherwise each read by the client
/// would wake this process, to say that there is room.
pub(super) struct Output {
    socket: UnixStream,
    watched: Option<tokio::net::UnixStream>,
}

impl Output {
    fn new(socket: UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self {
            socket,
            watched: None,
        })
    }
}

impl AsyncWrite for Output {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Self { socket, watched } = self.get_mut();
        let full = match watched {
            Some(full) => full,
            None => match socket.write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    watched.insert(tokio::net::UnixStream::from_std(socket.try_clone()?)?)
                }
                written => return Poll::Ready(written),
            },
        };
        let written = ready!(Pin::new(full).poll_write(cx, bytes));
        *watched = None;
        Poll::Ready(written)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn more_than_the_socket_holds_arrives_whole_and_leaves_it_unwatched() -> io::Result<()> {
        let (ours, mut theirs) = tokio::net::UnixStream::pair()?;
        let mut output = Output::new(ours.into_std()?)?;
        let sent: Vec<u8> = (0..=250).cycle().take(4 << 20).collect();
        let mut received = vec![0; sent.len()];
        tokio::try_join!(output.write_all(&sent), theirs.read_exact(&mut received))?;
        assert!(sent == received);
        assert!(output.watched.is_none());
        Ok(())
    }
}
