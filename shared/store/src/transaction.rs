//! Writes that land all together, or not at all.

use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::json;

use crate::{Result, Store, dynamo::PutRequest, item::Item};

#[derive(Serialize)]
pub(crate) enum Action<'a> {
    Put(PutRequest<'a>),
    #[serde(rename_all = "PascalCase")]
    Delete {
        table_name: &'a str,
        key: Item,
    },
}

pub(crate) enum Transacted {
    Done,
    /// A condition failed, or someone else was changing one of the items. For each action whose condition failed, this
    /// has the item that is there, in the action's position.
    Cancelled(Vec<Option<Item>>),
}

#[derive(Deserialize)]
struct Cancellation {
    #[serde(default, rename = "CancellationReasons")]
    reasons: Vec<Reason>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reason {
    code: Option<String>,
    item: Option<Item>,
}

impl Store {
    pub(crate) async fn transact(&self, actions: &[Action<'_>]) -> Result<Transacted> {
        // With a token, the retry of a transaction that succeeded succeeds again.
        let token = format!("{:032x}", u128::from_le_bytes(self.ambient.bytes()));
        let request = json!({"TransactItems": actions, "ClientRequestToken": token});
        let failure = match self.client.call("TransactWriteItems", &request).await {
            Ok(IgnoredAny) => return Ok(Transacted::Done),
            Err(failure) => failure,
        };
        let is_valid = |reason: &Reason| reason.code.as_deref() != Some("ValidationError");
        match failure.refusal("TransactionCanceledException") {
            Some(Cancellation { reasons }) if reasons.iter().all(is_valid) => {
                Ok(Transacted::Cancelled(reasons.into_iter().map(|reason| reason.item).collect()))
            }
            _ => Err(failure.into()),
        }
    }
}
