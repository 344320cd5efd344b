//! `hak new`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use heck::{ToKebabCase, ToLowerCamelCase, ToSnakeCase, ToUpperCamelCase};
use hedera_agent_kit::{Error, Result};
use serde_json::{Value, json};
use url::Url;

use crate::exit::Exit;
use crate::setup::Setup;
use crate::ui;
use crate::ui::style::{GOOD, NAME, paint};

const MAX_NAME_LENGTH: usize = 40;

/// Start a project for a plugin or a policy, with a passing test and an MCP server
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak new plugin tips", "A Rust plugin in ./tips-plugin"),
    ("hak new policy max-tip --lang ts", "A TypeScript policy in ./max-tip-policy"),
    ("hak new plugin tips --lang python", "A Python plugin in ./tips-plugin"),
]))]
pub(crate) struct Args {
    /// What to make
    #[arg(value_enum, ignore_case = true)]
    kind: Kind,

    /// The project's name; the folder is NAME-plugin or NAME-policy
    name: String,

    /// The project's language
    #[arg(long, value_enum, default_value = "rust", ignore_case = true)]
    lang: Language,

    /// The kit's repository, as a git URL or a folder; for Python, also its wheel [default: the one that this hak was built from]
    #[arg(long, value_name = "URL|PATH")]
    kit: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Plugin,
    Policy,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    #[value(alias = "rs")]
    Rust,
    #[value(alias = "typescript")]
    Ts,
    #[value(alias = "py")]
    Python,
}

enum Kit {
    Git(String),
    /// A clone, or for Python a wheel.
    Local(PathBuf),
}

/// A file's path in the project, and its template.
type File = (&'static str, &'static str);

macro_rules! files {
    ($($path:literal from $template:literal,)*) => { &[$(($path, include_str!(concat!("../../templates/", $template)))),*] };
}

const RUST: &[File] = files! {
    "Cargo.toml" from "rust/manifest",
    "README.md" from "rust/readme",
    ".gitignore" from "rust/ignore",
};
const RUST_PLUGIN: &[File] = files! {
    "src/lib.rs" from "rust/plugin/lib.rs",
    "src/main.rs" from "rust/plugin/main.rs",
    "src/tools/mod.rs" from "rust/plugin/tools.rs",
    "src/tools/account/mod.rs" from "rust/plugin/account.rs",
    "src/tools/account/send_tip.rs" from "rust/plugin/send_tip.rs",
    "src/tools/account/get_memo.rs" from "rust/plugin/get_memo.rs",
    "tests/plugin.rs" from "rust/plugin/test.rs",
};
const RUST_POLICY: &[File] = files! {
    "src/lib.rs" from "rust/policy/lib.rs",
    "src/main.rs" from "rust/policy/main.rs",
    "tests/policy.rs" from "rust/policy/test.rs",
};
const TS: &[File] = files! {
    "package.json" from "ts/manifest",
    "README.md" from "ts/readme",
    "tsconfig.json" from "ts/compiler",
    ".gitignore" from "ts/ignore",
    ".npmrc" from "ts/npmrc",
};
const TS_PLUGIN: &[File] = files! {
    "index.ts" from "ts/plugin/index.ts",
    "serve.ts" from "ts/plugin/serve.ts",
    "tools/account/send-tip.ts" from "ts/plugin/send-tip.ts",
    "tools/account/get-balance.ts" from "ts/plugin/get-balance.ts",
    "index.test.ts" from "ts/plugin/test.ts",
};
const TS_POLICY: &[File] = files! {
    "index.ts" from "ts/policy/index.ts",
    "serve.ts" from "ts/policy/serve.ts",
    "index.test.ts" from "ts/policy/test.ts",
};
const PYTHON: &[File] = files! {
    "pyproject.toml" from "python/manifest",
    "README.md" from "python/readme",
    ".gitignore" from "python/ignore",
    "src/__snake__/py.typed" from "python/typed",
};
const PYTHON_PLUGIN: &[File] = files! {
    "src/__snake__/__init__.py" from "python/plugin/init.py",
    "src/__snake__/__main__.py" from "python/plugin/main.py",
    "src/__snake__/tools/__init__.py" from "python/plugin/tools.py",
    "src/__snake__/tools/account/__init__.py" from "python/plugin/account.py",
    "src/__snake__/tools/account/send_tip.py" from "python/plugin/send_tip.py",
    "src/__snake__/tools/account/get_balance.py" from "python/plugin/get_balance.py",
    "tests/test_tools.py" from "python/plugin/test.py",
};
const PYTHON_POLICY: &[File] = files! {
    "src/__snake__/__init__.py" from "python/policy/init.py",
    "src/__snake__/__main__.py" from "python/policy/main.py",
    "tests/test_limit.py" from "python/policy/test.py",
};

impl Args {
    pub(crate) fn run(self, setup: &Setup) -> Result<Exit> {
        let folder = folder_name(&self.name, self.kind)?;
        let kit = Kit::find(self.kit, self.lang)?;
        let values = [
            ("__kebab__", folder.clone()),
            ("__snake__", folder.to_snake_case()),
            ("__camel__", folder.to_lower_camel_case()),
            ("__Pascal__", folder.to_upper_camel_case()),
            ("__kit_crate__", kit.cargo_source("hedera-agent-kit")),
            ("__cli_crate__", kit.cargo_source("hak-cli")),
            (
                "__kit_package__",
                Value::from(format!("file:{}", kit.npm_package())).to_string(),
            ),
            (
                "__kit_requirement__",
                Value::from(kit.requirement()).to_string(),
            ),
            ("__steps__", kit.steps(self.lang).join("\n")),
        ];
        let files = match (self.lang, self.kind) {
            (Language::Rust, Kind::Plugin) => [RUST, RUST_PLUGIN],
            (Language::Rust, Kind::Policy) => [RUST, RUST_POLICY],
            (Language::Ts, Kind::Plugin) => [TS, TS_PLUGIN],
            (Language::Ts, Kind::Policy) => [TS, TS_POLICY],
            (Language::Python, Kind::Plugin) => [PYTHON, PYTHON_PLUGIN],
            (Language::Python, Kind::Policy) => [PYTHON, PYTHON_POLICY],
        }
        .concat();
        let files: Vec<_> = files
            .iter()
            .map(|(path, template)| (fill(path, &values), fill(template, &values)))
            .collect();
        write(Path::new(&folder), &files).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => {
                Error::config(format!("{folder} exists already; choose another name"))
            }
            _ => Error::msg(format!("cannot write {folder}: {error}")),
        })?;

        let next = [vec![format!("cd {folder}")], kit.steps(self.lang)].concat();
        if setup.json {
            ui::print_json(
                &json!({ "folder": folder, "files": files.iter().map(|(path, _)| path).collect::<Vec<_>>(), "next": next }),
            )?;
        } else {
            let next: String = next
                .iter()
                .map(|step| format!("  {}\n", paint(NAME, &ui::clean(step))))
                .collect();
            ui::print(&format!(
                "{} Wrote {folder}. Next:\n{next}",
                paint(GOOD, "✓")
            ))?;
        }
        Ok(Exit::Success)
    }
}

/// A name in any casing as kebab-case, ending in `-plugin` or `-policy`.
fn folder_name(name: &str, kind: Kind) -> Result<String> {
    let name = name.trim();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_ ".contains(c);
    if !name.starts_with(|c: char| c.is_ascii_alphabetic())
        || !name.chars().all(is_allowed)
        || name.len() > MAX_NAME_LENGTH
    {
        return Err(Error::config(format!(
            "a name starts with a letter and has at most {MAX_NAME_LENGTH} ASCII letters, digits and hyphens, such as loyalty-points"
        )));
    }
    let suffix = match kind {
        Kind::Plugin => "-plugin",
        Kind::Policy => "-policy",
    };
    let name = name.to_kebab_case();
    Ok(format!(
        "{}{suffix}",
        name.strip_suffix(suffix).unwrap_or(&name)
    ))
}

fn fill(template: &str, values: &[(&str, String)]) -> String {
    values
        .iter()
        .fold(template.to_owned(), |text, (blank, value)| {
            text.replace(blank, value)
        })
}

fn write(folder: &Path, files: &[(String, String)]) -> io::Result<()> {
    fs::create_dir(folder)?;
    for (path, text) in files {
        let path = folder.join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&path, text)?;
        #[cfg(unix)]
        if text.starts_with("#!") {
            fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        }
    }
    Ok(())
}

impl Kit {
    fn find(given: Option<String>, language: Language) -> Result<Self> {
        let is_url = |text: &&str| text.contains("://") || text.starts_with("git@");
        if let Some(url) = given.as_deref().map(str::trim).filter(is_url) {
            // Cargo takes no scp-like address.
            return Ok(Self::Git(if url.contains("://") {
                url.to_owned()
            } else {
                format!("ssh://{}", url.replacen(':', "/", 1))
            }));
        }
        let built_in = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
        let folder = given
            .as_deref()
            .map(Path::new)
            .or(built_in)
            .and_then(|folder| std::path::absolute(folder).ok());
        let is_python = matches!(language, Language::Python);
        let is_wheel =
            |path: &Path| path.is_file() && path.extension().is_some_and(|it| it == "whl");
        let found = folder.filter(|path| {
            path.join("crates/hedera-agent-kit").is_dir() || (is_python && is_wheel(path))
        });
        found.map(Self::Local).ok_or_else(|| match given {
            Some(given) if is_python => Error::config(format!(
                "--kit: {given} is not a git URL, a clone of the kit's repository or its wheel"
            )),
            None if is_python => Error::config(
                "the kit's source is not on this machine; give its wheel, its git URL or a clone with --kit",
            ),
            Some(given) => Error::config(format!(
                "--kit: {given} is neither a git URL nor a clone of the kit's repository"
            )),
            None => Error::config(
                "the kit's source is not on this machine; give its git URL or a clone with --kit",
            ),
        })
    }

    /// A JSON string is also a TOML string.
    fn cargo_source(&self, name: &str) -> String {
        match self {
            Self::Git(url) => format!("git = {}", Value::from(url.as_str())),
            Self::Local(folder) => format!(
                "path = {}",
                Value::from(folder.join("crates").join(name).display().to_string())
            ),
        }
    }

    fn npm_package(&self) -> String {
        match self {
            // npm cannot install a folder of a repository, so the project keeps a clone.
            Self::Git(_) => ".kit/bindings/node".to_owned(),
            Self::Local(folder) => folder.join("bindings/node").display().to_string(),
        }
    }

    /// It says where the kit is, so that pip never takes a stranger's package of that name.
    fn requirement(&self) -> String {
        let url = match self {
            Self::Git(url) => format!("git+{}", url.trim_start_matches("git+").replace(' ', "%20")),
            Self::Local(path) => {
                Url::from_file_path(path).map_or_else(|()| path.display().to_string(), String::from)
            }
        };
        format!("hak-agent-kit[mcp] @ {url}")
    }

    /// The commands that lead to a passing test.
    fn steps(&self, language: Language) -> Vec<String> {
        match language {
            Language::Rust => vec!["cargo test".to_owned()],
            Language::Ts => self.npm_steps(),
            Language::Python => {
                let (create, activate) = if cfg!(windows) {
                    ("py -m venv .venv", r".venv\Scripts\activate")
                } else {
                    ("python3 -m venv .venv", ". .venv/bin/activate")
                };
                [create, activate, r#"pip install -e ".[dev]""#, "pytest"]
                    .map(str::to_owned)
                    .to_vec()
            }
        }
    }

    fn npm_steps(&self) -> Vec<String> {
        let package = ui::shell_word(&self.npm_package());
        let mut steps = Vec::new();
        if let Self::Git(url) = self {
            steps.push(format!("git clone {} .kit", ui::shell_word(url)));
        }
        if !Path::new(&self.npm_package()).join("hak.node").exists() {
            steps.push(format!(
                "npm ci --prefix {package} && npm run build --prefix {package}"
            ));
        }
        [steps, vec!["npm install".to_owned(), "npm test".to_owned()]].concat()
    }
}
