//! Stage 2 renders the body and opens the endpoint's credentials. It writes nothing.

use bytes::Bytes;
use destinations::Outgoing;
use model::{Delivery, Event, Verdict};

use super::{NotSent, Stop, admit::Admitted};
use crate::task::Task;

/// An admitted delivery, with everything that its attempt needs.
pub(super) struct Prepared<'a> {
    pub(super) admitted: &'a Admitted<'a>,
    pub(super) outgoing: Outgoing<'a>,
}

impl Task<'_> {
    pub(super) async fn prepare<'a>(&self, admitted: &'a Admitted<'a>) -> Result<Prepared<'a>, Stop> {
        let Admitted { row, profile, .. } = admitted;
        let body = self.render(row).await?.map_err(|reason| Stop::not_sent(reason, profile.clone()))?;
        self.invocation.count_body(body.len());
        let Some(endpoint) = profile.config.open_endpoint() else {
            return Err(Stop::not_sent(NotSent::EndpointClosed, profile.clone()));
        };
        let open =
            || Box::pin(async { self.sender.keyring.open(&endpoint.own_binding(), &endpoint.credentials).await });
        let credentials = profile.config.credentials.get_or_try_init(open).await?;
        Ok(Prepared { admitted, outgoing: Outgoing { tenant: &profile.config.tenant, endpoint, credentials, body } })
    }

    /// Returns the body, or why there is none: the event has expired, or has been erased or deleted.
    async fn render(&self, delivery: &Delivery) -> store::Result<Result<Bytes, NotSent>> {
        let store = &self.sender.store;
        let stored_event;
        let event: Option<&Event> = match &self.wake.fresh {
            Some((_, event_in_message)) => Some(event_in_message),
            None => {
                stored_event = store.event(&delivery.tenant, delivery.id.event()).await?;
                stored_event.as_ref()
            }
        };
        Ok(match event {
            None => Err(NotSent::Finish(Verdict::Skipped)),
            Some(event) if event.is_deleted() => Err(NotSent::Cancel),
            Some(event) => Ok(destinations::request_body(delivery, event, || store.payload(event)).await?),
        })
    }
}
