//! Recognising the store's conditional writes of one item. A request in any other form is left to dynoxide.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use store::schema::{PK, SK};

use crate::database::Reply;

/// An attribute's value, of the types that events and deliveries have. This is also its form in dynoxide's rows.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Attribute {
    S(String),
    N(String),
    /// The bytes stay in base64.
    B(String),
}

pub(crate) type Row = BTreeMap<String, Attribute>;

pub(crate) enum RowCall {
    PutItem(RowWrite),
    Statements(Vec<RowWrite>),
}

pub(crate) struct RowWrite {
    pub(super) table: String,
    /// The revision that the item must have. With `None`, there must be no item.
    pub(super) seen_revision: Option<Attribute>,
    pub(super) change: Change,
}

pub(super) enum Change {
    Put(Row),
    /// `set` includes the key.
    Update {
        set: Row,
        removed: Vec<String>,
    },
}

impl Change {
    pub(super) fn attributes(&self) -> &Row {
        let (Self::Put(attributes) | Self::Update { set: attributes, .. }) = self;
        attributes
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct PutRequest {
    table_name: String,
    item: Row,
    condition_expression: String,
    #[serde(default)]
    expression_attribute_values: Row,
    #[serde(rename = "ReturnValuesOnConditionCheckFailure")]
    _on_refusal: serde::de::IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct BatchRequest {
    statements: Vec<Statement>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct Statement {
    statement: String,
    parameters: Vec<Attribute>,
}

impl RowCall {
    pub(crate) fn read(operation: &str, request: &[u8]) -> Option<Self> {
        match operation {
            "PutItem" => read_put(serde_json::from_slice(request).ok()?).map(Self::PutItem),
            "BatchExecuteStatement" => {
                let BatchRequest { statements } = serde_json::from_slice(request).ok()?;
                statements.into_iter().map(read_statement).collect::<Option<_>>().map(Self::Statements)
            }
            _ => None,
        }
    }

    pub(super) fn writes(&self) -> &[RowWrite] {
        match self {
            Self::PutItem(write) => std::slice::from_ref(write),
            Self::Statements(writes) => writes,
        }
    }

    /// Returns the item, if this is a `PutItem` to that table.
    pub(crate) fn item_put_in(&self, table: &str) -> Option<&Row> {
        let Self::PutItem(write) = self else { return None };
        (write.table == table).then(|| write.change.attributes())
    }

    /// Returns `None` for a `PutItem` that did not land, which dynoxide must then be given.
    pub(crate) fn reply(&self, landed: &[bool]) -> Option<Reply> {
        let body = match self {
            Self::PutItem(_) => (landed == [true]).then(|| "{}".into())?,
            Self::Statements(_) => {
                let response =
                    |landed: &bool| if *landed { "{}" } else { r#"{"Error":{"Code":"ConditionalCheckFailed"}}"# };
                format!(r#"{{"Responses":[{}]}}"#, landed.iter().map(response).collect::<Vec<_>>().join(","))
            }
        };
        Some(Reply { status: 200, body })
    }
}

fn read_put(mut request: PutRequest) -> Option<RowWrite> {
    let seen_revision = match request.condition_expression.as_str() {
        // The second is an event's condition. A put over an event that has expired is left to dynoxide.
        "attribute_not_exists(pk)" | "attribute_not_exists(pk) OR x <= :now" => None,
        "r = :r" => Some(request.expression_attribute_values.remove(":r")?),
        _ => return None,
    };
    Some(RowWrite { table: request.table_name, seen_revision, change: Change::Put(request.item) })
}

fn read_statement(Statement { statement, parameters }: Statement) -> Option<RowWrite> {
    match statement.strip_prefix("INSERT INTO \"") {
        Some(rest) => read_insert(rest, parameters),
        None => read_update(statement.strip_prefix("UPDATE \"")?, parameters),
    }
}

/// Reads `table" VALUE {'pk':?,'sk':?}`.
fn read_insert(text: &str, parameters: Vec<Attribute>) -> Option<RowWrite> {
    let (table, members) = text.strip_suffix('}')?.split_once("\" VALUE {")?;
    let names = members.split(',').map(|member| member.strip_prefix('\'')?.strip_suffix("':?"));
    let item = named(names.collect::<Option<_>>()?, parameters)?;
    Some(RowWrite { table: table.into(), seen_revision: None, change: Change::Put(item) })
}

/// Reads `table" SET d=? SET r=? REMOVE dp WHERE pk=? AND sk=? AND r=?`.
fn read_update(text: &str, mut parameters: Vec<Attribute>) -> Option<RowWrite> {
    let (table, clauses) = text.strip_suffix(" WHERE pk=? AND sk=? AND r=?")?.split_once("\" ")?;
    let mut names = Vec::new();
    let mut removed = Vec::new();
    let mut words = clauses.split(' ');
    while let Some(keyword) = words.next() {
        match keyword {
            "SET" => names.push(words.next()?.strip_suffix("=?")?),
            "REMOVE" => removed.push(words.next()?.into()),
            _ => return None,
        }
    }
    names.extend([PK, SK]);
    let seen_revision = Some(parameters.pop()?);
    Some(RowWrite {
        table: table.into(),
        seen_revision,
        change: Change::Update { set: named(names, parameters)?, removed },
    })
}

fn named(names: Vec<&str>, values: Vec<Attribute>) -> Option<Row> {
    (names.len() == values.len()).then(|| names.into_iter().map(String::from).zip(values).collect())
}
