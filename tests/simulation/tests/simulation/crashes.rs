//! Small stories, crashed at each of their awaits in turn.

use std::ops::Range;

use outhook_simulation::{Doom, SILENCE, Script, Setup, simulate};
use serde_json::json;

use crate::{HOUR, in_parallel, publish, until};

/// A first-try success with a reply, a retry in the queue, a parked one, a failure with its notice, a switch-off, a
/// resend and a recovery. Returns the number of polls.
fn story(doom: Option<Doom>) -> u64 {
    let settings = vec![("RETRY_SCHEDULE", "1,100"), ("BREAKER_FAILURES", "1"), ("BREAKER_MIN_SECONDS", "0")];
    simulate(&Setup { settings, concurrency: 2, ..Setup::default() }, async |world| {
        *world.cloud.doom.lock() = doom;
        let bot = world.add_endpoint("acme", Script::HEALTHY, json!({"replies": true})).await;
        let broken = world.add_endpoint("acme", Script::answering(&[503]), json!({})).await;
        let event = publish(world, "acme", 0).await;
        assert!(world.settle(HOUR).await, "{doom:?}");
        world.resend(&bot, event).await;
        world.rescript(&broken, Script::HEALTHY);
        world.switch_on(&broken).await;
        world.recover(&broken).await;
        assert!(world.settle(HOUR).await, "{doom:?}");

        assert_eq!(world.violations(), [], "{doom:?}");
        let journal = world.cloud.journal.lock();
        assert_eq!(journal.seen.get("crash").copied(), doom.map(|_| 1), "{doom:?}");
        assert_eq!(journal.deliveries.values().filter(|life| life.row.has_succeeded()).count(), 2, "{doom:?}");
        for own in ["outhook.reply", "outhook.delivery.failed", "outhook.endpoint.disabled"] {
            assert_eq!(journal.own_events(own).len(), 1, "{own} after {doom:?}");
        }
        journal.polls
    })
}

#[test]
fn a_crash_at_any_await_loses_nothing() {
    let polls = story(None);
    println!("crashing at each of {polls} awaits");
    in_parallel(1..polls + 1, |poll| _ = story(Some(Doom::AtPoll(poll))));
}

/// A request outlasts its tenant's erasure, and is logged behind it. Returns the polls after the request began.
fn erasure_story(doom: Option<Doom>) -> Range<u64> {
    simulate(&Setup::default(), async |world| {
        world.add_endpoint("acme", Script::answering(&[SILENCE]), json!({})).await;
        publish(world, "acme", 0).await;
        until(world, || !world.cloud.journal.lock().posts.is_empty()).await;
        let before = world.cloud.journal.lock().polls;
        *world.cloud.doom.lock() = doom;
        world.erase("acme").await;
        assert!(world.settle(HOUR).await, "{doom:?}");
        assert_eq!(world.violations(), [], "{doom:?}");
        before..world.cloud.journal.lock().polls
    })
}

#[test]
fn a_crash_at_any_await_leaves_nothing_of_an_erased_tenant() {
    in_parallel(erasure_story(None), |poll| _ = erasure_story(Some(Doom::AtPoll(poll + 1))));
}
