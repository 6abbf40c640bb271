//! The forms and the idempotent requests that have been submitted lately, so that a second copy of one changes
//! nothing. An item names no
//! tenant, and only the form itself opens its answer, so an erasure need not find it.

use model::{Sealed, Time};

use crate::{
    Result, Store,
    dynamo::Put,
    item::{Item, number, time},
    schema::Table,
};

/// Until this time, no other copy of the form may be worked on.
const TAKEN_UNTIL: &str = "u";
const CLAIM_TOKEN: &str = "c";
const ANSWER: &str = "a";

pub enum Submission {
    /// The caller must work on the form, and then call [`Store::finish_submission`].
    Claimed,
    /// Another request is working on it.
    Running,
    Answered(Sealed),
}

fn item(digest: &str, taken_until: Time) -> Item {
    Item::key(format!("#submission#{digest}"), "N").with(TAKEN_UNTIL, time(taken_until)).expiring(taken_until)
}

impl Store {
    /// `token` tells this caller's claim from another's, since a retry may repeat a write that has landed.
    pub async fn claim_submission(&self, digest: &str, token: u64, until: Time) -> Result<Submission> {
        let claim = item(digest, until).with(CLAIM_TOKEN, number(token));
        let is_free = format!("attribute_not_exists(pk) OR {TAKEN_UNTIL} < :now");
        let values = vec![(":now", time(self.ambient.now()))];
        Ok(match self.put_if(Table::Config, claim, Some(&is_free), values).await? {
            Put::Done => Submission::Claimed,
            Put::Refused(Some(other)) if other.number(CLAIM_TOKEN) == Some(token) => Submission::Claimed,
            Put::Refused(Some(other)) => other.document_in(ANSWER)?.map_or(Submission::Running, Submission::Answered),
            Put::Refused(None) => Submission::Running,
        })
    }

    /// Keeps the answer until then. With a time in the past, the next copy of the form is worked on.
    pub async fn finish_submission(&self, digest: &str, answer: Option<&Sealed>, until: Time) -> Result<()> {
        self.put(Table::Config, item(digest, until).with_document(ANSWER, answer)?).await
    }
}
