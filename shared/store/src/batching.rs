//! Rows that are written at the same moment share one call. `BatchWriteItem` takes no conditions, so this is PartiQL.
//!
//! A batch only says which of its writes landed. Each of the others is made again as a `PutItem`, which has
//! retries and brings back the row that stood in its way.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_dynamo::AttributeValue;
use tokio::sync::OnceCell;

use crate::{
    Result, Store,
    item::{Item, number},
    schema::{PK, REVISION, SK},
};

/// DynamoDB takes at most this many statements in one call.
const MAX_STATEMENTS: usize = 25;

/// The batch that new writes join. Only its writers keep it, so it is never sent once they have all given up.
#[derive(Default)]
pub(crate) struct OpenBatch(Mutex<Weak<Batch>>);

struct Batch {
    /// The writer that sends the batch takes these out, so an empty list means that the batch is closed.
    statements: Mutex<Vec<Statement>>,
    /// Whether each statement was applied, in their order.
    landed: OnceCell<std::result::Result<Vec<bool>, aws::Error>>,
}

/// A conditional write of one row. All data is in the parameters.
#[derive(Serialize)]
pub(crate) struct Statement {
    #[serde(skip)]
    key: [AttributeValue; 2],
    #[serde(rename = "Statement")]
    text: String,
    #[serde(rename = "Parameters")]
    parameters: Vec<AttributeValue>,
}

impl Statement {
    /// Stores `item`, unless its key is taken.
    pub(crate) fn insert(table: &str, item: &Item) -> Self {
        let members: Vec<_> = item.0.keys().map(|name| format!("'{name}':?")).collect();
        Self {
            key: [PK, SK].map(|name| item.attribute(name)),
            text: format!(r#"INSERT INTO "{table}" VALUE {{{}}}"#, members.join(",")),
            parameters: item.0.values().cloned().collect(),
        }
    }

    /// Turns the row into `item`, if its revision is still `seen`. `before` has the row's present attributes, less its
    /// document and revision. The statement names only those that differ.
    pub(crate) fn update(table: &str, before: &Item, item: &Item, seen: u64) -> Self {
        let changed: Vec<_> = item.names().filter(|name| before.0.get(*name) != item.0.get(*name)).collect();
        let removed = before.names().filter(|name| !item.0.contains_key(*name));

        let mut text = format!(r#"UPDATE "{table}""#);
        text.extend(changed.iter().flat_map(|name| [" SET ", name, "=?"]));
        text.extend(removed.flat_map(|name| [" REMOVE ", name]));
        text.extend([" WHERE ", PK, "=? AND ", SK, "=? AND ", REVISION, "=?"]);
        let values = changed.into_iter().chain([PK, SK]).map(|name| item.attribute(name));
        Self {
            key: [PK, SK].map(|name| item.attribute(name)),
            text,
            parameters: values.chain([number(seen)]).collect(),
        }
    }
}

impl OpenBatch {
    /// Adds the statement to the open batch, or else opens a new one. Returns the batch and the statement's place in
    /// it.
    fn join(&self, statement: Statement) -> (Arc<Batch>, usize) {
        let mut open = locked(&self.0);
        if let Some(batch) = open.upgrade() {
            let mut statements = locked(&batch.statements);
            let place = statements.len();
            let is_sent = statements.is_empty();
            // DynamoDB refuses a whole batch that names a row twice.
            if !is_sent && place < MAX_STATEMENTS && statements.iter().all(|other| other.key != statement.key) {
                statements.push(statement);
                return (batch.clone(), place);
            }
        }
        let batch = Arc::new(Batch { statements: Mutex::new(vec![statement]), landed: OnceCell::new() });
        *open = Arc::downgrade(&batch);
        (batch, 0)
    }
}

impl Store {
    /// Returns true if the write is known to have landed. Otherwise the caller must make it as a `PutItem`. This never
    /// waits for a batch to fill: it yields once, so that writes which are ready now can join.
    pub(crate) async fn lands_in_batch(&self, statement: Statement) -> Result<bool> {
        let (batch, place) = self.open_batch.join(statement);
        tokio::task::yield_now().await;
        // If the writer that sends is dropped, the next finds no statements, and so nothing is known to have landed.
        let send = || Box::pin(self.send_batch(std::mem::take(&mut locked(&batch.statements))));
        let landed = batch.landed.get_or_init(send).await.as_ref().map_err(Clone::clone)?;
        Ok(landed.get(place) == Some(&true))
    }

    /// A lone statement is not sent, because its writer's `PutItem` does the same in one call.
    async fn send_batch(&self, statements: Vec<Statement>) -> std::result::Result<Vec<bool>, aws::Error> {
        if statements.len() < 2 {
            return Ok(Vec::new());
        }
        #[derive(Serialize)]
        #[serde(rename_all = "PascalCase")]
        struct Request {
            statements: Vec<Statement>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Answer {
            #[serde(default)]
            responses: Vec<Response>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Response {
            error: Option<IgnoredAny>,
        }
        let sending = self.client.call("BatchExecuteStatement", &Request { statements });
        let answer: Answer = sending.await.map_err(|failure| failure.error)?;
        // DynamoDB gives the responses in the order of the statements.
        Ok(answer.responses.iter().map(|response| response.error.is_none()).collect())
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
