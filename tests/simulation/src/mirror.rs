//! A copy of the tables with their recent past, which is what a lagging index or replica shows.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use host::database::DELIVERIES;
use model::Time;
use serde_json::{Value, json};

use crate::lambda::IDLE_HORIZON;

const LONGEST_LAG: Duration = Duration::from_secs(90);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub(crate) table: String,
    pub(crate) pk: String,
    pub(crate) sk: String,
}

impl Key {
    pub(crate) fn of(table: &str, item: &Value) -> Self {
        let text = |name: &str| item[name]["S"].as_str().unwrap_or_default().to_owned();
        Self { table: table.into(), pk: text("pk"), sk: text("sk") }
    }
}

pub(crate) fn number(attribute: &Value) -> Option<u64> {
    attribute["N"].as_str()?.parse().ok()
}

/// Returns the time for which a tick must look at this item. A tick never looks at a resting delivery, and calls a
/// backlog's job only once that is due, with no looking ahead.
fn tick_needed_by(item: &Value) -> Option<u64> {
    let (partition, due) = (item["dp"]["S"].as_str()?, number(&item["ds"])?);
    if partition.starts_with("#backlogs#") {
        return Some(due + IDLE_HORIZON.as_millis() as u64);
    }
    (!partition.ends_with("#b") && !partition.ends_with("#k")).then_some(due)
}

#[derive(Default)]
pub(crate) struct Mirror {
    pub(crate) items: BTreeMap<Key, Value>,
    /// Each recent write, oldest first, with what it replaced.
    past: VecDeque<(Time, Key, Option<Value>)>,
    due: BTreeSet<(u64, Key)>,
    transactions: BTreeSet<String>,
}

impl Mirror {
    pub(crate) fn write(&mut self, key: Key, item: Option<Value>, now: Time) {
        let due = |item: Option<&Value>| Some((tick_needed_by(item?)?, key.clone()));
        let before = self.items.remove(&key);
        if let Some(entry) = due(before.as_ref()) {
            self.due.remove(&entry);
        }
        self.due.extend(due(item.as_ref()));
        self.items.extend(item.map(|item| (key.clone(), item)));
        while self.past.pop_front_if(|(at, ..)| *at + LONGEST_LAG < now).is_some() {}
        self.past.push_back((now, key, before));
    }

    /// A transaction that is sent again succeeds without writing.
    pub(crate) fn is_new_transaction(&mut self, token: &Value) -> bool {
        self.transactions.insert(token.to_string())
    }

    pub(crate) fn next_due(&self) -> Option<Time> {
        self.due.first().map(|(at, _)| Time::from_millis(*at))
    }

    /// Turns the answer to a read that is not consistent into that of `then`, for the items that are late.
    /// Returns whether that changed it.
    pub(crate) fn age(&self, request: &Value, answer: &mut Value, then: Time, is_late: impl Fn(&Key) -> bool) -> bool {
        let batch = request["RequestItems"].as_object().and_then(|tables| tables.iter().next());
        let table = batch.map(|(table, _)| table.as_str()).or(request["TableName"].as_str()).unwrap_or_default();
        if batch.map_or(request, |(_, part)| part)["ConsistentRead"] == true {
            return false;
        }
        let since = self.past.iter().rev().take_while(|(at, ..)| *at > then);
        let since = since.filter(|(_, key, _)| key.table == table && is_late(key));
        let was: BTreeMap<_, _> = since.map(|(_, key, before)| (key, before.as_ref())).collect();
        let as_it_was = |item: &Value| match was.get(&Key::of(table, item)) {
            None => Some(item.clone()),
            Some(before) if request.get("IndexName").is_none() => before.cloned(),
            // An entry that has moved within its index is not yet at its new place.
            Some(before) => {
                let is_unmoved = |before: &&Value| item.as_object().into_iter().flatten().all(|(k, v)| before[k] == *v);
                before.filter(is_unmoved).map(|_| item.clone())
            }
        };
        let fresh = answer.clone();
        if let Some(item) = answer.get("Item") {
            *answer = as_it_was(item).map_or(json!({}), |item| json!({"Item": item}));
        }
        for list in ["/Items".to_owned(), format!("/Responses/{table}")] {
            if let Some(Value::Array(items)) = answer.pointer_mut(&list) {
                *items = items.iter().filter_map(as_it_was).collect();
            }
        }
        if let (DELIVERIES, Some("due"), Some(Value::Array(items))) =
            (table, request["IndexName"].as_str(), answer.get_mut("Items"))
        {
            let was_due = |it: &&Value| is_in_due_page(it, request, &fresh);
            let entry = |it: &Value| json!({"pk": it["pk"], "sk": it["sk"], "dp": it["dp"], "ds": it["ds"]});
            items.extend(was.values().copied().flatten().filter(was_due).map(entry));
            items.sort_by_key(|item| number(&item["ds"]));
        }
        *answer != fresh
    }
}

/// Whether the item belongs in this answer to a query of the due index.
fn is_in_due_page(item: &Value, request: &Value, answer: &Value) -> bool {
    let values = &request["ExpressionAttributeValues"];
    let position = |item: &Value| (number(&item["ds"]), Key::of("", item));
    let is_in_range = item["dp"] == values[":p"]
        && number(&item["ds"]) <= number(&values[":horizon"])
        && request.get("ExclusiveStartKey").is_none_or(|start| position(item) > position(start))
        && answer.get("LastEvaluatedKey").is_none_or(|last| position(item) <= position(last));
    let Some(filter) = request["FilterExpression"].as_str() else { return is_in_range };
    // The filter either names one tenant to keep or, with `NOT`, some to leave out.
    let tenants = values.as_object().into_iter().flatten().filter(|(name, _)| name.starts_with(":t"));
    let is_named =
        tenants.filter_map(|(_, prefix)| prefix["S"].as_str()).any(|it| Key::of("", item).pk.starts_with(it));
    is_in_range && is_named != filter.starts_with("NOT")
}
