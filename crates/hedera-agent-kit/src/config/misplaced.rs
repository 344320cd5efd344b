//! Keys that are right in themselves, and stand under the wrong heading.

use hak_core::text::quote;

use super::file::TOP_KEYS;

const CONTRACT_KEYS: [&str; 6] = [
    "id",
    "kind",
    "max_slippage",
    "quoter",
    "pools",
    "recipients",
];
const FUNCTION_KEYS: [&str; 4] = ["signature", "spends", "withdraws", "require"];

/// Where the key at `path` belongs, if `problem` is only that it is elsewhere. A key that is added
/// at the end of the file lands in whichever table comes last.
pub(super) fn advice(path: &[String], problem: &str) -> Option<String> {
    let (key, above) = path.split_last()?;
    let above = above.iter().filter(|it| it.parse::<usize>().is_err());
    let (key, above): (_, Vec<_>) = (key.as_str(), above.map(String::as_str).collect());
    let is_unknown = problem.starts_with(&quote(key))
        || problem.contains(&format!("has no argument {}", quote(key)));
    let advice = match (&above[..], key) {
        (_, "contract") if problem.contains("[[policy]]") => {
            return Some(problem.replace("[[policy]]", "[[contract]]"));
        }
        _ if !is_unknown => return None,
        ([_, ..], _) if TOP_KEYS.contains(&key) => {
            "belongs at the top of the file, above every [heading]"
        }
        ([], "function" | "functions") => {
            "belongs to a contract; write [[contract.function]], below its [[contract]]"
        }
        (["contract", "function"], "recipients") => {
            "belongs under [[contract]], above its functions. To name an argument of this function, use the key \"recipient\""
        }
        (["contract", "function", ..], _) if CONTRACT_KEYS.contains(&key) => {
            "belongs under [[contract]], above its functions"
        }
        (["contract"], "recipient") => {
            "belongs under [[contract.function]]. To list accounts for the whole contract, use the key \"recipients\""
        }
        (["contract"], _) if FUNCTION_KEYS.contains(&key) => {
            "belongs to a function; put the heading [[contract.function]] above it"
        }
        _ => return None,
    };
    Some(format!("{key} {advice}"))
}
