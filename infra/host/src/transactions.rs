//! Recognising a `TransactWriteItems` that is sent again.

use std::{collections::BTreeMap, num::NonZeroUsize, sync::Mutex};

use lru::LruCache;
use serde_json::value::RawValue;

use crate::{database::Reply, locked};

/// Fewer transactions than this can commit in the few seconds for which a call is retried.
const REMEMBERED_TOKENS: NonZeroUsize = NonZeroUsize::new(50_000).unwrap();

/// The request tokens of the latest `TransactWriteItems` that committed. dynoxide would look at all those of the
/// last ten minutes on each call.
pub(crate) struct CommittedTokens(Mutex<LruCache<String, ()>>);

impl CommittedTokens {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(LruCache::sparse(REMEMBERED_TOKENS)))
    }

    /// Calls `transact` with the request less its token. A transaction that is sent again succeeds without that.
    pub(crate) fn execute(&self, request: &[u8], transact: impl FnOnce(&[u8]) -> Reply) -> Reply {
        let Ok(mut fields) = serde_json::from_slice::<BTreeMap<&str, &RawValue>>(request) else {
            return transact(request);
        };
        let Some(token) = fields.remove("ClientRequestToken").map(RawValue::get) else { return transact(request) };
        let mut committed = locked(&self.0);
        if committed.contains(token) {
            return Reply { status: 200, body: "{}".into() };
        }
        let reply = transact(serde_json::to_vec(&fields).as_deref().unwrap_or(request));
        if reply.status == 200 {
            committed.put(token.to_owned(), ());
        }
        reply
    }
}

#[cfg(test)]
mod tests {
    use dynoxide::Database;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_transaction_that_committed_succeeds_again() {
        let database = Database::memory().unwrap();
        crate::database::create_test_table(&database);
        let committed = CommittedTokens::new();
        let create = |token| {
            let put = json!({"TableName": "rows", "Item": {"pk": {"S": "a"}}, "ConditionExpression": "attribute_not_exists(pk)"});
            let request = json!({"ClientRequestToken": token, "TransactItems": [{"Put": put}]}).to_string();
            let transact =
                |request: &[u8]| crate::database::execute(&database, "TransactWriteItems", request, |_| Ok(())).0;
            committed.execute(request.as_bytes(), transact).status
        };
        assert_eq!(["first", "first", "second", "second"].map(create), [200, 200, 400, 400]);
    }
}
