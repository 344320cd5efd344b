//! Lets the library leave Node's own symbols to be found when it is loaded.

fn main() {
    napi_build::setup();
}
