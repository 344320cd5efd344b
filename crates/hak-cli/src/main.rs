//! The `hak` command.

fn main() -> std::process::ExitCode {
    hak_cli::App::new().run()
}
