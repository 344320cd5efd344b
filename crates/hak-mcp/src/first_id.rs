//! rmcp numbers our requests from 0, and the TypeScript SDK ignores the cancellation of a request
//! with that id. So on the wire the first request has another.

use rmcp::model::{
    ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerNotification,
};

const ALIAS: &str = "first";

pub(crate) fn disguise(message: &mut ServerJsonRpcMessage) {
    match message {
        JsonRpcMessage::Request(it) if it.id == RequestId::Number(0) => {
            it.id = RequestId::String(ALIAS.into());
        }
        JsonRpcMessage::Notification(it) => {
            if let ServerNotification::CustomNotification(it) = &mut it.notification
                && let Some(id) = it.params.as_mut().and_then(|it| it.get_mut("requestId"))
                && *id == 0
            {
                *id = ALIAS.into();
            }
        }
        _ => {}
    }
}

pub(crate) fn restore(message: &mut ClientJsonRpcMessage) {
    let id = match message {
        JsonRpcMessage::Response(it) => Some(&mut it.id),
        JsonRpcMessage::Error(it) => it.id.as_mut(),
        _ => None,
    };
    if let Some(id) = id.filter(|id| matches!(id, RequestId::String(it) if &**it == ALIAS)) {
        *id = RequestId::Number(0);
    }
}
