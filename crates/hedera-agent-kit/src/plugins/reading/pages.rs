//! Following the mirror node's pages up to a limit, and saying how to get the rest.

use hak_core::{Error, MirrorClient, Output, Result};
use serde_json::{Value, json};

use super::lacks;
use super::words::untrusted;

/// The most rows that the mirror node gives in one reply.
pub(crate) const PAGE_ROWS: usize = 100;
/// A search of history can answer with an empty page and a link to the next, time after time.
const MAX_REQUESTS: usize = 50;

type Pairs = Vec<(String, String)>;

/// A list on the mirror node, and the place reached in it.
#[derive(Clone, Debug)]
pub(crate) struct List {
    path: String,
    field: &'static str,
    filters: Pairs,
    /// Filters that the next request sends in place of those of the same name. `None` at the end.
    place: Option<Pairs>,
}

impl List {
    /// The rows under `field` in the replies of `path`.
    pub(crate) fn new(path: String, field: &'static str) -> Self {
        Self {
            path,
            field,
            filters: Vec::new(),
            place: Some(Vec::new()),
        }
    }

    /// Adds the filter `name` for each of `values`.
    pub(crate) fn filter(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        self.filters.extend(
            values
                .into_iter()
                .map(|value| (name.to_owned(), value.to_string())),
        );
        self
    }

    /// Starts where an earlier result stopped. `keys` are the filters that order this list.
    pub(crate) fn resume(self, cursor: Option<&str>, keys: &[&str]) -> Result<Self> {
        let Some(cursor) = cursor.map(str::trim).filter(|cursor| !cursor.is_empty()) else {
            return Ok(self);
        };
        let place = pairs(cursor);
        let is_bound = |(name, value): &(String, String)| {
            let number = ["gt:", "gte:", "lt:", "lte:"]
                .iter()
                .find_map(|operator| value.strip_prefix(operator));
            let is_number = number
                .unwrap_or(value)
                .split('.')
                .all(|part| part.parse::<u64>().is_ok());
            keys.contains(&name.as_str()) && is_number
        };
        if !place.iter().all(is_bound) {
            let problem = "did not come from this tool; copy nextCursor from the tool's last result, or leave it out";
            return Err(Error::invalid_param("cursor", problem));
        }
        Ok(Self {
            place: Some(place),
            ..self
        })
    }

    /// The next page, of up to `rows` rows; `None` at the end. A 404 is an empty list.
    pub(crate) async fn next(
        &mut self,
        mirror: &MirrorClient,
        rows: usize,
    ) -> Result<Option<Vec<Value>>> {
        let Some(place) = self.place.take() else {
            return Ok(None);
        };
        let limit = [("limit".to_owned(), rows.clamp(1, PAGE_ROWS).to_string())];
        let kept = self
            .filters
            .iter()
            .filter(|(name, _)| named(&place, name).is_empty());
        let url = format!("{}?{}", self.path, query(kept.chain(&place).chain(&limit)));
        let Some(mut reply) = mirror.get::<Value>(&url).await? else {
            return Ok(None);
        };

        // Only the link's filters are followed, since a proxy may serve the API under another path.
        let link = reply["links"]["next"]
            .as_str()
            .and_then(|link| link.split_once('?'));
        self.place = link.map(|(_, link)| {
            let all = pairs(link);
            let has_moved =
                |name: &str| name != "limit" && named(&all, name) != named(&self.filters, name);
            all.iter()
                .filter(|(name, _)| has_moved(name))
                .cloned()
                .collect()
        });
        if self.place.as_ref() == Some(&place) {
            return Err(lacks("link to the next page"));
        }
        match reply.get_mut(self.field).map(Value::take) {
            Some(Value::Array(rows)) if rows.iter().all(Value::is_object) => Ok(Some(rows)),
            _ => Err(lacks(self.field)),
        }
    }

    /// What resumes the list here, unless it has ended.
    pub(crate) fn cursor(&self) -> Option<String> {
        self.place.as_ref().map(query)
    }

    /// Reads until it has `limit` rows or the list ends.
    pub(crate) async fn read(mut self, mirror: &MirrorClient, limit: u16) -> Result<Page> {
        let mut rows = Vec::new();
        for _ in 0..MAX_REQUESTS {
            let wanted = usize::from(limit).saturating_sub(rows.len());
            if wanted == 0 {
                break;
            }
            let Some(page) = self.next(mirror, wanted).await? else {
                break;
            };
            rows.extend(page);
        }
        let link = self
            .cursor()
            .map(|cursor| format!("{}?{cursor}", self.path));
        Ok(Page {
            rows,
            links: json!({ "next": link }),
            rest: Rest(self.cursor()),
        })
    }
}

/// The rows that one call reads.
pub(crate) struct Page {
    pub(crate) rows: Vec<Value>,
    /// In the mirror node's form, for results that the official kit passes through.
    pub(crate) links: Value,
    pub(crate) rest: Rest,
}

/// The cursor of what a result leaves out.
pub(crate) struct Rest(pub(crate) Option<String>);

impl Rest {
    /// Adds `hasMore` and `nextCursor`, says how to go on, and marks the fields that strangers wrote.
    pub(crate) fn finish(self, output: Output, untrusted_fields: &[&str]) -> Output {
        let message = match &self.0 {
            Some(cursor) => format!(
                "{}\nThere may be more: repeat the call with cursor \"{cursor}\".",
                output.message()
            ),
            None => output.message().to_owned(),
        };
        let output = output
            .with_message(message)
            .with("hasMore", self.0.is_some())
            .with("nextCursor", self.0);
        untrusted(output, untrusted_fields)
    }
}

fn pairs(query: &str) -> Pairs {
    form_urlencoded::parse(query.as_bytes())
        .into_owned()
        .collect()
}

fn query<'a>(pairs: impl IntoIterator<Item = &'a (String, String)>) -> String {
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs)
        .finish();
    // A colon is legal in a query, and a cursor is easier to copy with it.
    query.replace("%3A", ":")
}

fn named<'a>(pairs: &'a Pairs, name: &str) -> Vec<&'a str> {
    pairs
        .iter()
        .filter(|(other, _)| other == name)
        .map(|(_, value)| value.as_str())
        .collect()
}
