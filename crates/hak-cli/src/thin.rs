//! A command as the client of a sealed folder's guard. It reads no configuration: flags can narrow
//! what the guard offers, and change nothing else.

use std::path::Path;
use std::sync::Arc;

use hedera_agent_kit::config::{ACCOUNT_VARIABLES, Environment};
use hedera_agent_kit::remote::{GuardAddress, GuardClient};
use hedera_agent_kit::text::quote;
use hedera_agent_kit::{AgentMode, EntityId, Error, Result, ToolInfo, ToolKind, Toolkit, plugins};

use crate::args::ToolkitArgs;
use crate::seal::folder::Folder;
use crate::setup::Setup;

impl Setup {
    /// The folder that the command is about, sealed or not.
    pub(crate) fn folder(&self) -> Result<Folder> {
        Folder::find(self.file())
    }

    /// That folder, if it is sealed.
    pub(crate) fn sealed(&self) -> Result<Option<Folder>> {
        let folder = self.folder()?;
        match (folder.is_sealed(), GuardAddress::is_sealed(Path::new(""))) {
            (true, _) => Ok(Some(folder)),
            (false, false) => Ok(None),
            (false, true) => Err(Error::config(
                "this folder is sealed, so only its guard's configuration can be used here; leave out --config and HAK_CONFIG, or work in the other folder",
            )),
        }
    }

    /// In a sealed folder, the guard's toolkit under these flags. It dials nothing yet.
    pub(crate) fn client(&self, args: &ToolkitArgs) -> Result<Option<Toolkit>> {
        let Some(folder) = self.sealed()? else {
            return Ok(None);
        };
        let client = GuardClient::new(&folder.address_file())?;
        refuse_others(client.address(), args)?;
        Toolkit::thin(Arc::new(client), args.agent.as_deref(), narrowing(args)?).map(Some)
    }

    /// A toolkit that reads the journal, approvals and audit trail, in any folder.
    pub(crate) fn reader(&self, args: &ToolkitArgs) -> Result<Toolkit> {
        // To a reader `--agent` is a filter.
        match self.client(&ToolkitArgs {
            agent: None,
            ..args.clone()
        })? {
            Some(kit) => Ok(kit),
            None => self.records(&self.config(args)?),
        }
    }

    /// [`client`](Self::client) for a command that runs tools. With `lists`, it knows them.
    pub(crate) async fn agent_client(
        &self,
        args: &ToolkitArgs,
        lists: bool,
    ) -> Result<Option<Toolkit>> {
        let (Some(kit), own) = (self.client(args)?, self.own_policies()) else {
            return Ok(None);
        };
        if lists || !own.is_empty() {
            kit.refresh().await?;
        }
        let in_force = kit.policies();
        match own
            .iter()
            .find(|name| in_force.iter().all(|it| it.name != **name))
        {
            Some(name) => Err(Error::config(format!(
                "the running guard does not have this program's policy {}; start the guard with this program's `serve` command",
                quote(name)
            ))),
            None => Ok(Some(kit)),
        }
    }
}

/// Whoever names another network or account must not be served by this one.
fn refuse_others(address: &GuardAddress, args: &ToolkitArgs) -> Result<()> {
    let shell =
        Environment::from_variables(std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        }));
    let network = args.ledger_id.clone().or(shell.get("HEDERA_NETWORK")?);
    let account = args
        .account_id
        .clone()
        .or(shell.get_any(&ACCOUNT_VARIABLES)?);
    let is_ours = |name: &String| {
        name.trim()
            .to_lowercase()
            .replace("local-node", "local")
            .replace("localhost", "local")
            == address.network
    };
    let is_same = network.as_ref().is_none_or(is_ours)
        && account
            .is_none_or(|it| EntityId::on_any_network(&it).is_ok_and(|it| it == address.account))
        && (args.agent_mode.as_ref()).is_none_or(|it| {
            it.parse()
                .is_ok_and(|it: AgentMode| it == AgentMode::Autonomous)
        });
    match is_same {
        true => Ok(()),
        false => Err(Error::config(format!(
            "this folder is sealed, and its guard signs for {} on {}; no flag or variable can name another account, network or mode here",
            address.account, address.network
        ))),
    }
}

type Narrowing = Box<dyn Fn(&ToolInfo) -> bool + Send + Sync>;

fn narrowing(args: &ToolkitArgs) -> Result<Option<Narrowing>> {
    let stem = |name: &str| {
        name.trim()
            .to_lowercase()
            .trim_end_matches("_tool")
            .to_owned()
    };
    let tools: Option<Vec<_>> =
        (args.tools.as_ref()).map(|names| names.iter().map(|it| stem(it)).collect());
    let tools = tools.filter(|names| !names.iter().any(|it| it == "all"));
    let (mut not_whole, mut listed) = (Vec::new(), Vec::new());
    if let Some(names) = &args.plugins {
        not_whole = plugins::all_plugins();
        for name in names.iter().map(|it| it.trim()).filter(|it| !it.is_empty()) {
            listed.extend(plugins::by_name(name)?);
        }
    }
    not_whole.retain(|it| {
        listed
            .iter()
            .all(|other| other.name() != it.name() || other.is_part())
    });
    let read_only = args.read_only;
    let narrows = read_only || tools.is_some() || !not_whole.is_empty();
    let keeps = move |tool: &ToolInfo| {
        (!read_only || tool.spec.kind == ToolKind::Query)
            && (not_whole.iter().all(|it| it.name() != tool.plugin)
                || (listed.iter())
                    .any(|it| it.name() == tool.plugin && it.offers(&tool.spec.method)))
            && (tools.as_ref()).is_none_or(|it| it.contains(&stem(&tool.spec.method)))
    };
    Ok(narrows.then(|| Box::new(keeps) as _))
}
