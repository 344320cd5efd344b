//! Keeping a toolkit to the files on disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hak_core::{Error, Result, Toolkit, ToolkitBuilder, serde_json};

use super::operator::KeySource;
use super::sources::{DEFAULT_FILE, default_file};
use super::text::{Snapshot, name_of};
use super::{Config, Loaded, Sources};

/// A file that is saved in several writes can be valid between them, with its last policies
/// missing. So an edit counts once two readings this far apart agree.
const SETTLING_TIME: Duration = Duration::from_millis(20);
const MAX_READINGS: usize = 10;

impl Config {
    /// The plugins that the file or the default lists, whatever a flag says.
    #[doc(hidden)]
    pub fn plugins_without_override(&self) -> &[String] {
        &self.loaded.selection.without_override
    }

    /// The name of a setting that differs from `first`'s, of those that last as long as a process.
    #[doc(hidden)]
    pub fn lasting_change(&self, first: &Self) -> Option<&'static str> {
        self.loaded.change_of_lasting_settings(&first.loaded)
    }

    /// A toolkit that reads `hak.toml` and `.env` again before each call, and judges it by what they
    /// then say. While they are invalid, or change what a running process cannot, it signs nothing.
    ///
    /// `build` is given the settings and their builder, at first and after each edit. It adds the
    /// program's own plugins and rules, and ends with [`Config::build`].
    pub async fn reloading_toolkit(
        &self,
        build: impl Fn(&Self, ToolkitBuilder) -> Result<Toolkit> + Send + 'static,
    ) -> Result<Toolkit> {
        self.refuse_unguarded()?;
        let base = self.builder_without_rules().await?;
        self.following(base, move |config, base| {
            config.refuse_unguarded()?;
            build(config, config.with_rules(base))
        })
    }

    /// [`reloading_toolkit`](Self::reloading_toolkit) on a `base` that has its own network, signer and
    /// store. `build` is given that base, and applies the rules itself.
    #[doc(hidden)]
    pub fn following(
        &self,
        base: ToolkitBuilder,
        build: impl Fn(&Self, ToolkitBuilder) -> Result<Toolkit> + Send + 'static,
    ) -> Result<Toolkit> {
        let kit = build(self, base.clone())?;

        // Another program's policies and descriptions in code may be laxer, so it is another source.
        let (policies, contracts) = (kit.policies(), kit.context().contracts().clone());
        // Descriptions are held to by a policy that comes before the file's.
        let in_code = policies.get(usize::from(!contracts.is_empty()) + self.policies().len()..);
        let place = self.loaded.place().map(|it| it.display().to_string());
        let mut source = match place {
            Some(place) => serde_json::to_vec(&(place, in_code))?,
            None => serde_json::to_vec(&policies)?,
        };
        for own in (contracts.descriptions()).filter(|it| !self.loaded.file.contract.contains(it)) {
            serde_json::to_writer(&mut source, own)?;
        }
        let mut watcher = Watcher {
            seen: Files {
                file: self.loaded.snapshot.clone().map(Ok),
                dotenvs: self.environment().files().cloned().collect(),
            },
            was_always_blank: self
                .loaded
                .snapshot
                .as_ref()
                .is_some_and(Snapshot::is_blank),
            first: self.clone(),
            base,
            build,
            last_good: kit.clone(),
        };
        Ok(kit.reloading(&source, move || watcher.poll()))
    }
}

struct Watcher<F> {
    first: Config,
    base: ToolkitBuilder,
    build: F,
    seen: Files,
    /// An empty file means no policies only if it has never held any.
    was_always_blank: bool,
    /// What answers queries while the files cannot be used.
    last_good: Toolkit,
}

impl<F: Fn(&Config, ToolkitBuilder) -> Result<Toolkit>> Watcher<F> {
    fn poll(&mut self) -> Option<Toolkit> {
        let sources = &self.first.loaded.sources;
        let mut files = self.seen.again(sources);
        if files == self.seen {
            return None;
        }
        for _ in 0..MAX_READINGS {
            // It holds up a thread once for each edit, when no call could be judged anyway.
            std::thread::sleep(SETTLING_TIME);
            let again = files.again(sources);
            if std::mem::replace(&mut files, again) == files {
                break;
            }
        }
        self.was_always_blank &= files.blank_file().is_some();
        let kit = match self.rebuild(&files) {
            Ok(kit) => {
                self.last_good = kit.clone();
                kit
            }
            Err(error) => self.last_good.suspended(error.message()),
        };
        match kit.suspension() {
            Some(reason) => tracing::warn!("{reason}"),
            None => tracing::info!("the edited configuration is in force"),
        }
        self.seen = files;
        Some(kit)
    }

    fn rebuild(&self, files: &Files) -> Result<Toolkit> {
        if let Some(file) = files.blank_file().filter(|_| !self.was_always_blank) {
            return Err(Error::config(format!(
                "{} is empty, which may mean that it was only partly saved; save it again. If you mean it to have no settings, put a comment in it",
                name_of(file.path())
            )));
        }
        let first = &self.first;
        let mut loaded = files.load(&first.loaded)?;
        let changed = loaded.change_of_lasting_settings(&first.loaded);
        (loaded.network, loaded.store) = (first.loaded.network.clone(), first.loaded.store.clone());
        let config = Config {
            loaded: Arc::new(loaded),
            ..first.clone()
        };

        if let Some(agent) = config.agent().filter(|_| config.agent_table().is_none()) {
            let no_tools = self.base.clone().tools([""; 0]).build()?;
            return Ok(no_tools.suspended(format!(
                "the agent {agent} is no longer in the configuration"
            )));
        }
        let lacks_key = config.reads_key() && !first.reads_key();
        if let Some(setting) = changed.or(lacks_key.then_some("need for a key")) {
            return Err(Error::config(format!(
                "the {setting} has changed in the configuration, and a running process cannot apply that change; restart the process, or undo the edit"
            )));
        }
        (self.build)(&config, self.base.clone())
    }
}

/// One reading of every file that a configuration comes from.
struct Files {
    /// An error if the place where `hak.toml` may appear holds something close to it.
    file: Option<Result<Snapshot>>,
    dotenvs: Vec<Snapshot>,
}

impl Files {
    fn again(&self, sources: &Sources) -> Self {
        let file = match &self.file {
            Some(Ok(file)) => Some(Ok(file.again())),
            _ if sources.looks_for_file => default_file()
                .transpose()
                .map(|path| Ok(Snapshot::required(&path?))),
            _ => None,
        };
        Self {
            file,
            dotenvs: self.dotenvs.iter().map(Snapshot::again).collect(),
        }
    }

    fn blank_file(&self) -> Option<&Snapshot> {
        self.file.iter().flatten().find(|file| file.is_blank())
    }

    fn load(&self, first: &Loaded) -> Result<Loaded> {
        let file = self.file.clone().transpose()?;
        let mut dotenvs = self.dotenvs.iter().cloned();
        let environment = first.sources.environment.without_files();
        let sources = Sources {
            file: file.as_ref().map(|file| file.path().to_owned()),
            environment: dotenvs.try_fold(environment, |all, file| all.with_file(file))?,
            ..first.sources.clone()
        };
        sources.resolve(file)
    }
}

impl PartialEq for Files {
    fn eq(&self, other: &Self) -> bool {
        fn file(files: &Files) -> Option<Result<&Snapshot, &str>> {
            Some(files.file.as_ref()?.as_ref().map_err(Error::message))
        }
        file(self) == file(other) && self.dotenvs == other.dotenvs
    }
}

impl Loaded {
    /// Where the file is or may appear, the same from any folder. The file itself may be a link
    /// that each edit points elsewhere.
    fn place(&self) -> Option<PathBuf> {
        let default = self
            .sources
            .looks_for_file
            .then_some(Path::new(DEFAULT_FILE));
        let path = std::path::absolute(self.sources.file.as_deref().or(default)?).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    }

    /// The name of a setting that differs from `first`'s, of those that last as long as a process.
    fn change_of_lasting_settings(&self, first: &Self) -> Option<&'static str> {
        fn network(it: &Loaded) -> impl PartialEq {
            let (name, table) = (it.network.name, &it.file.network);
            let home = it
                .sources
                .environment
                .home()
                .ok()
                .filter(|_| name == "sandbox");
            (name, &table.nodes, &table.mirror_url, home)
        }
        fn accounts(it: &Loaded) -> impl PartialEq {
            let accounts = [it.account, it.operator].map(|id| id.or(it.default_account()));
            (accounts, it.public_key)
        }
        fn key(it: &Loaded) -> impl PartialEq {
            it.key.as_ref().map(KeySource::given).map(|key| &key.value)
        }
        fn store(it: &Loaded) -> impl PartialEq {
            (&it.store.location, &it.store.server_url)
        }
        let file = |it: &Self| it.sources.environment.get("HAK_CONFIG").ok();
        [
            ("network", network(self) != network(first)),
            ("mode", self.mode != first.mode),
            ("account", accounts(self) != accounts(first)),
            ("key", key(self) != key(first)),
            ("folder's seal", self.guard != first.guard),
            ("store", store(self) != store(first)),
            ("value of HAK_CONFIG", file(self) != file(first)),
        ]
        .into_iter()
        .find_map(|(name, differs)| differs.then_some(name))
    }
}
