//! Takes the folder of `hiero-sdk-proto`, and the folder to write `hak-proto`'s types to.

use std::collections::HashSet;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use prost_build::{Config, Module};
use prost_types::{DescriptorProto, FileDescriptorProto};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const API: &str = "services/hapi/hedera-protobuf-java-api/src/main/proto";
/// Protobuf's own types, which prost reads as Rust's.
const WELL_KNOWN: &str = "google";
/// Those that a client can put in a set or use as a map's key.
const HASHED: &str = "ShardID RealmID AccountID FileID ContractID TransactionID Timestamp Fraction \
    TopicID TokenID ScheduleID FeeComponents Key KeyList ThresholdKey SignaturePair FeeData \
    TokenBalance TokenAssociation GrantedCryptoAllowance GrantedTokenAllowance CryptoAllowance \
    TokenAllowance Duration HookCall HookId HookEntityId EvmHookCall";

fn main() -> Result<()> {
    let [source, out] = [1, 2].map(|place| env::args().nth(place).map(PathBuf::from));
    let (source, out) = source.zip(out).ok_or("give two folders")?;
    let api = source.join(API);
    let mut files = protos_in(&api.join("services"))?;
    files.extend(protos_in(&api.join("services/auxiliary/tss"))?);
    let (mirror, sdk) = (source.join("mirror"), source.join("sdk"));
    files.extend(protos_in(&mirror)?);
    files.extend(protos_in(&sdk)?);
    let all = protox::compile(files, [mirror, sdk, api])?.file;

    let kept = all.into_iter().filter_map(|mut file| {
        let module = module_of(file.name())?;
        (file.source_code_info, file.service) = (None, Vec::new());
        Some((module, file))
    });
    let mut kept: Vec<_> = kept.collect();
    let names = kept.iter().flat_map(|(_, file)| type_names(file));
    let names: HashSet<_> = names.collect();
    let packages: HashSet<_> = kept.iter().map(|(_, it)| it.package().to_owned()).collect();
    let mut packages = Vec::from_iter(packages);
    packages.sort_by_key(|package| std::cmp::Reverse(package.len()));
    for (module, file) in kept.iter_mut().filter(|(module, _)| *module != WELL_KNOWN) {
        file.package = Some((*module).to_owned());
        for message in &mut file.message_type {
            flatten(message, &names, &packages);
        }
    }

    let mut config = Config::new();
    for name in HASHED.split_whitespace() {
        config.type_attribute(format!(".services.{name}"), "#[derive(Eq, Hash)]");
    }
    config.type_attribute(".services.ResponseCodeEnum", "#[non_exhaustive]");
    let requests = kept
        .into_iter()
        .map(|(module, file)| (Module::from_parts([module]), file));
    fs::create_dir_all(&out)?;
    for (module, code) in config.generate(requests.collect())? {
        if module != Module::from_parts([WELL_KNOWN]) {
            fs::write(out.join(module.to_file_name_or("")), code)?;
        }
    }
    Ok(())
}

fn protos_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        files.push(entry?.path());
    }
    files.retain(|path| path.extension().is_some_and(|it| it == "proto"));
    files.sort();
    Ok(files)
}

/// `None` for what only nodes say to each other.
fn module_of(file: &str) -> Option<&'static str> {
    match file.rsplit_once('/') {
        Some(("services" | "services/auxiliary/tss", _)) => Some("services"),
        Some(("google/protobuf", _)) => Some(WELL_KNOWN),
        Some(_) => None,
        None if file == "transaction_list.proto" => Some("sdk"),
        None => Some("mirror"),
    }
}

fn type_names(file: &FileDescriptorProto) -> Vec<String> {
    let messages = file.message_type.iter().map(DescriptorProto::name);
    let names = messages.chain(file.enum_type.iter().map(|it| it.name()));
    names
        .map(|it| format!(".{}.{it}", file.package()))
        .collect()
}

/// Drops the fields whose types are not kept, and points the others at the one `services` module.
fn flatten(message: &mut DescriptorProto, kept: &HashSet<String>, packages: &[String]) {
    message.field.retain_mut(|field| {
        let Some(name) = field.type_name.as_mut() else {
            return true;
        };
        if name.starts_with(".google.") {
            return true;
        }
        let within = |package: &String| {
            let rest = name.strip_prefix(&format!(".{package}."))?;
            let outer = rest.split('.').next()?;
            kept.contains(&format!(".{package}.{outer}"))
                .then(|| format!(".services.{rest}"))
        };
        let flat = packages.iter().find_map(within);
        flat.map(|flat| *name = flat).is_some()
    });
    for nested in &mut message.nested_type {
        flatten(nested, kept, packages);
    }
}
