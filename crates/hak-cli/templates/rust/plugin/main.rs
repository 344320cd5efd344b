//! The `hak` command, with this plugin.

fn main() -> std::process::ExitCode {
    let plugin = __snake__::__snake__();
    let app = hak_cli::App::new().default_plugins(&["guard"]);
    app.plugin(plugin).run()
}
