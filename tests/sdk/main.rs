//! What needs the Hiero SDK, and so protoc and OpenSSL.

mod plans;
mod sandbox;
