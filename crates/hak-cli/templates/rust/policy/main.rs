//! The `hak` command, with every tool under this policy.

use __snake__::__Pascal__;

fn main() -> std::process::ExitCode {
    let policy = __Pascal__ { max: 100.into() };
    hak_cli::App::new().policy(policy).run()
}
