//! Filters (`gt:5`), and the paging that is built on them.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::request::{self, Request};
use super::{Answer, Refusal, render};
use crate::store::Order;

const DEFAULT_LIMIT: usize = 25;
const MAX_LIMIT: usize = 100;

/// All that a query says about one parameter.
pub(super) struct Filter {
    name: &'static str,
    any_of: Vec<i64>,
    none_of: Vec<i64>,
    low: i64,
    high: i64,
}

impl Filter {
    pub(super) fn accepts(&self, value: i64) -> bool {
        (self.low..=self.high).contains(&value) && self.lists(value)
    }

    /// A row without the value passes only if the parameter is not given.
    pub(super) fn accepts_optional(&self, value: Option<i64>) -> bool {
        let is_open = self.range() == (i64::MIN..=i64::MAX) && self.none_of.is_empty();
        value.map_or(is_open, |value| self.accepts(value))
    }

    /// The least range that holds all that it accepts.
    pub(super) fn range(&self) -> RangeInclusive<i64> {
        let (least, most) = (self.any_of.iter().min(), self.any_of.iter().max());
        self.low.max(*least.unwrap_or(&i64::MIN))..=self.high.min(*most.unwrap_or(&i64::MAX))
    }

    /// The one value that it accepts, if it names just one.
    pub(super) fn only(&self) -> Option<i64> {
        if let [value] = self.any_of[..] {
            Some(value)
        } else {
            None
        }
    }

    fn lists(&self, value: i64) -> bool {
        (self.any_of.is_empty() || self.any_of.contains(&value)) && !self.none_of.contains(&value)
    }

    fn spell(&self, value: i64) -> String {
        match self.name {
            "timestamp" => render::time(value),
            name if name.ends_with(".id") && name != "node.id" => format!("0.0.{value}"),
            _ => value.to_string(),
        }
    }
}

/// A page of a list that is sorted by `N` columns.
///
/// As on the mirror node, bounds on several columns compare as a tuple, so that
/// `token.id=gte:5&serialnumber=gt:2` resumes a list in the middle of token 5.
pub(super) struct Page<'a, const N: usize> {
    request: &'a Request<'a>,
    columns: Vec<Filter>,
    pub order: Order,
    pub limit: usize,
}

impl Request<'_> {
    /// The parameter's name says what it holds: `timestamp`, an entity (`….id`) or a number.
    pub(super) fn filter(&self, name: &'static str) -> Answer<Filter> {
        let mut filter = Filter {
            name,
            any_of: Vec::new(),
            none_of: Vec::new(),
            low: i64::MIN,
            high: i64::MAX,
        };
        for text in self.values(name) {
            let (operator, operand) = text.split_once(':').unwrap_or(("eq", text));
            let value = match name {
                "timestamp" => request::timestamp(operand),
                "account.id" | "spender.id" | "sender.id" | "receiver.id" => {
                    self.account_num(operand)
                }
                _ if name.ends_with(".id") => request::entity(operand),
                _ => request::number(operand),
            };
            let value = value.ok_or_else(|| Refusal::invalid(name))?;
            match &*operator.to_lowercase() {
                "eq" => filter.any_of.push(value),
                "ne" => filter.none_of.push(value),
                "gt" => filter.low = filter.low.max(value.saturating_add(1)),
                "gte" => filter.low = filter.low.max(value),
                "lt" => filter.high = filter.high.min(value.saturating_sub(1)),
                "lte" => filter.high = filter.high.min(value),
                _ => return Err(Refusal::invalid(name)),
            }
        }
        Ok(filter)
    }

    pub(super) fn page<const N: usize>(
        &self,
        columns: [&'static str; N],
        default: Order,
    ) -> Answer<Page<'_, N>> {
        let limit = self.parameter("limit", |text| {
            usize::try_from(request::number(text)?)
                .ok()
                .filter(|limit| *limit > 0)
        })?;
        Ok(Page {
            request: self,
            columns: columns
                .into_iter()
                .map(|name| self.filter(name))
                .collect::<Answer<_>>()?,
            order: self
                .choice(
                    "order",
                    &[("asc", Order::Ascending), ("desc", Order::Descending)],
                )?
                .unwrap_or(default),
            limit: limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT),
        })
    }
}

impl<const N: usize> Page<'_, N> {
    /// The values of the first column that are worth reading.
    pub(super) fn range(&self) -> RangeInclusive<i64> {
        self.columns
            .first()
            .map_or(i64::MIN..=i64::MAX, Filter::range)
    }

    /// [`Page::range`] for a table with one column before the page's.
    pub(super) fn range_under(&self, parent: i64) -> RangeInclusive<(i64, i64)> {
        let (low, high) = self.range().into_inner();
        (parent, low)..=(parent, high)
    }

    /// [`Page::range`] for a table with one column before the page's two.
    pub(super) fn pairs_under(&self, parent: i64) -> RangeInclusive<(i64, i64, i64)> {
        let (low, high) = self.range().into_inner();
        (parent, low, i64::MIN)..=(parent, high, i64::MAX)
    }

    /// `{name: […], links: {next}}`, from rows that come in the page's order with their columns.
    /// Rows that fail the columns' filters, or for which `show` gives `None`, are left out.
    pub(super) fn list<T>(
        &self,
        name: &str,
        rows: impl Iterator<Item = ([i64; N], T)>,
        mut show: impl FnMut([i64; N], T) -> Option<Value>,
    ) -> Value {
        let shown = rows
            .filter(|(key, _)| self.accepts(key))
            .filter_map(|(key, row)| Some((key, show(key, row)?)));
        let (keys, items): (Vec<_>, Vec<_>) = shown.take(self.limit).unzip();
        // Like the mirror node, a full page has a link even when nothing follows it.
        let next = keys
            .last()
            .filter(|_| keys.len() == self.limit)
            .and_then(|last| self.link_after(last));
        json!({ name: items, "links": { "next": next } })
    }

    fn accepts(&self, key: &[i64; N]) -> bool {
        let pairs = || self.columns.iter().zip(key.iter().copied());
        let above = pairs().find(|(filter, value)| filter.low != i64::MIN && *value != filter.low);
        let below =
            pairs().find(|(filter, value)| filter.high != i64::MAX && *value != filter.high);
        pairs().all(|(filter, value)| filter.lists(value))
            && above.is_none_or(|(filter, value)| value > filter.low)
            && below.is_none_or(|(filter, value)| value < filter.high)
    }

    fn link_after(&self, last: &[i64; N]) -> Option<String> {
        let onward = if self.order == Order::Ascending {
            "gt"
        } else {
            "lt"
        };
        let open: Vec<_> = self
            .columns
            .iter()
            .zip(last)
            .filter(|(filter, _)| filter.only().is_none())
            .collect();
        let strict = open.last()?.0.name;
        let is_replaced = |name: &str, value: &str| {
            open.iter().any(|(filter, _)| filter.name == name)
                && value.to_lowercase().starts_with(onward)
        };
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(
            self.request
                .parameters
                .iter()
                .filter(|(name, value)| !is_replaced(name, value)),
        );
        for (filter, value) in &open {
            let or_equal = if filter.name == strict { "" } else { "e" };
            query.append_pair(
                filter.name,
                &format!("{onward}{or_equal}:{}", filter.spell(**value)),
            );
        }
        Some(format!(
            "{}?{}",
            self.request.path,
            query.finish().replace("%3A", ":")
        ))
    }
}
