//! Plaintext gRPC calls, each on a connection of its own.

use prost::Message;
use tonic::client::Grpc;
use tonic::codec::ProstCodec;
use tonic::transport::Endpoint;
use tonic::{Request, Status, Streaming};

pub(crate) async fn stream<Q: Message + 'static, A: Message + Default + 'static>(
    address: &str,
    method: &str,
    request: Q,
) -> Result<Streaming<A>, Status> {
    let endpoint = Endpoint::try_from(format!("http://{address}")).unwrap();
    let mut client = Grpc::new(endpoint.connect().await.unwrap());
    client.ready().await.unwrap();
    let (request, path) = (Request::new(request), method.parse().unwrap());
    let replies = client.server_streaming(request, path, ProstCodec::default());
    Ok(replies.await?.into_inner())
}

pub(crate) async fn unary<Q: Message + 'static, A: Message + Default + 'static>(
    address: &str,
    method: &str,
    request: Q,
) -> Result<A, Status> {
    let mut replies = stream(address, method, request).await?;
    Ok(replies.message().await?.unwrap())
}
