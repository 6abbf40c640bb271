//! Gathers the row writes that are waiting for the database's thread, so that they share one commit.

use std::sync::{Arc, Mutex};

use data_encoding::BASE64;
use store::{
    EventImage,
    schema::{self, DOCUMENT},
};
use tokio::sync::oneshot;

use crate::{
    database::{EVENTS, Reply, Writing},
    ledger::{Ledger, Location},
    locked,
    row_writes::{Attribute, RowCall, RowWriter},
    shared_stream::SharedStream,
    worker::Worker,
};

pub(crate) struct GroupCommit {
    writer: Mutex<RowWriter>,
    waiting: Mutex<Vec<Waiting>>,
    stream: Arc<SharedStream>,
    ledger: Arc<Ledger>,
}

struct Waiting {
    call: RowCall,
    reply: oneshot::Sender<Option<Reply>>,
}

impl GroupCommit {
    pub(crate) fn new(writer: RowWriter, stream: &Arc<SharedStream>, ledger: &Arc<Ledger>) -> Self {
        Self { writer: Mutex::new(writer), waiting: Mutex::default(), stream: stream.clone(), ledger: ledger.clone() }
    }

    /// Returns once the call's writes are committed. With `None` nothing was written, and dynoxide must make the call.
    /// No call waits for a group to fill.
    pub(crate) async fn write(self: &Arc<Self>, worker: &Worker, call: RowCall) -> Option<Reply> {
        let (reply, replied) = oneshot::channel();
        let is_first = {
            let mut waiting = locked(&self.waiting);
            waiting.push(Waiting { call, reply });
            waiting.len() == 1
        };
        if is_first {
            let this = self.clone();
            worker.spawn(move || this.commit_waiting());
        }
        replied.await.ok()?
    }

    /// Leaves all calls to dynoxide while `work` runs. Its sweep of expired items needs that, because it reads an item and
    /// later deletes it, and counts on no write coming between.
    pub(crate) fn while_paused<T>(&self, work: impl FnOnce() -> T) -> T {
        let _writer = locked(&self.writer);
        work()
    }

    /// Storing and streaming are one task, so that a stored event is streamed even if its publisher has gone. A call that
    /// is dropped here goes to dynoxide, which reports the error if it lasts.
    fn commit_waiting(&self) {
        let group = std::mem::take(&mut *locked(&self.waiting));
        let Ok(mut writer) = self.writer.try_lock() else { return };
        let with_its_event = |waiting: Waiting| {
            let Some(Writing { id, image }) = event_in(&waiting.call) else { return Some((waiting, None)) };
            let hold = self.ledger.hold(Location::Stream, id.created_at()).ok()?;
            Some((waiting, Some((image, hold))))
        };
        let group: Vec<_> = group.into_iter().filter_map(with_its_event).collect();
        let Ok(landed) = writer.commit(group.iter().map(|(waiting, _)| &waiting.call)) else { return };
        for ((waiting, event), landed) in group.into_iter().zip(landed) {
            let reply = waiting.call.reply(&landed);
            if let Some((image, hold)) = event.filter(|_| reply.is_some()) {
                self.stream.push(image, hold);
            }
            let _ = waiting.reply.send(reply);
        }
    }
}

fn event_in(call: &RowCall) -> Option<Writing> {
    let item = call.item_put_in(EVENTS)?;
    let text = |name: &str| match item.get(name) {
        Some(Attribute::S(text)) => Some(text.as_str()),
        _ => None,
    };
    let number = |name: &str| match item.get(name) {
        Some(Attribute::N(digits)) => digits.parse().ok(),
        _ => None,
    };
    let (_, id) = schema::event_in(text)?;
    let Attribute::B(document) = item.get(DOCUMENT)? else { return None };
    Some(Writing { id, image: EventImage::new(BASE64.decode(document.as_bytes()).ok()?.into(), number) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_write_is_left_to_dynoxide_only_during_a_pause() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("database").display().to_string();
        crate::database::create_test_table(&dynoxide::Database::new(&path).unwrap());
        let (ledger, _) = Ledger::open(folder.path().join("ledger")).unwrap();
        let group = Arc::new(GroupCommit::new(RowWriter::open(&path).unwrap(), &Arc::default(), &ledger));
        let worker = Worker::start("database").unwrap();
        let insert = || {
            let statement = json!({"Statement": r#"INSERT INTO "rows" VALUE {'pk':?}"#, "Parameters": [{"S": "a"}]});
            let request = json!({"Statements": [statement]}).to_string();
            let call = RowCall::read("BatchExecuteStatement", request.as_bytes()).unwrap();
            futures::executor::block_on(group.write(&worker, call)).map(|reply| reply.body)
        };
        assert_eq!(group.while_paused(insert), None);
        assert_eq!(insert().unwrap(), r#"{"Responses":[{}]}"#);
    }
}
