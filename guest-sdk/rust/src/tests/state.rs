//! What a bolt with state asks of the host, and when.

use super::*;
use crate::host::imports::STORE;
use std::time::Duration;

/// Counts its tuples, and then needs a field. At a tick it emits and forgets each count.
struct Count;

impl Bolt for Count {
    const STATE: bool = true;

    fn open(_: &mut Task) -> Result<Self> {
        Ok(Count)
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        let count: u64 = out.state().get("count")?.unwrap_or(0);
        out.state().put("count", count + 1);
        input.get::<bool>("ok").map(drop)
    }

    fn tick(&mut self, out: &mut Output) -> Result {
        let mut keys = out.keys();
        while let Some(key) = keys.next() {
            let count = out.state().get::<u64>("count")?;
            out.state().delete("count");
            out.emit(fields! { "count": count, ..key });
        }
        Ok(())
    }
}

struct Refuse;

impl RichBolt for Refuse {
    const STATE: bool = true;

    fn open(_: &mut Task) -> Result<Self> {
        Ok(Refuse)
    }

    fn execute(&mut self, input: Held, out: &mut RichOutput) -> Result {
        out.state().put("seen", true);
        out.fail(input, "no");
        Ok(())
    }
}

fn move_to(word: &str) {
    STORE.with_borrow_mut(|store| store.current = encoded(fields! { "word": word }));
}

#[test]
fn only_a_bolt_with_state_declares_it() {
    fn declared<C: Component>() -> Option<bool> {
        send(&mut None::<C>, call::DESCRIBE, Vec::new());
        Tuple(&OUTPUTS.take().concat()[8..]).get("state").unwrap()
    }
    assert_eq!(declared::<bolt::Running<Count>>(), Some(true));
    assert_eq!(declared::<rich::Running<Refuse>>(), Some(true));
    assert_eq!(declared::<bolt::Running<Pad>>(), None);
}

#[test]
fn each_walk_visits_every_key_with_its_cells() {
    let good = [encoded(fields! { "ok": true })];
    let mut bolt = open::<bolt::Running<Count>>();
    for round in [1, 4] {
        for (id, word) in (round..).zip(["a", "b", "a"]) {
            move_to(word);
            send(&mut bolt, call::EXECUTE, batch(id, &good));
        }
        OUTPUTS.take();
        send(&mut bolt, call::TICK, Vec::new());
        let output = OUTPUTS.take().concat();
        let tuples: Vec<_> = output.chunks(output.len() / 2).map(|emit| &emit[16..]).collect();
        let want = [("a", 2), ("b", 1)].map(|(w, n)| encoded(fields! { "word": w, "count": n }));
        assert_eq!(tuples, want);
        assert!(STORE.with_borrow(|store| store.keys.is_empty()));
    }
}

#[test]
#[should_panic(expected = "cannot be nested")]
fn a_walk_cannot_go_on_after_another() {
    let (mut outer, _inner) = (Keys::new(), Keys::new());
    outer.next();
}

#[test]
fn a_fail_is_handed_over_before_the_next_tuple() {
    let tuples = [encoded(fields! {}), encoded(fields! { "ok": true })];
    send(&mut open::<bolt::Running<Count>>(), call::EXECUTE, batch(1, &tuples));
    let first_ops = || OUTPUTS.take().iter().map(|output| output[0]).collect::<Vec<_>>();
    assert_eq!(first_ops(), [op::FAIL, op::ACK]);
    send(&mut open::<rich::Running<Refuse>>(), call::EXECUTE, batch(1, &tuples));
    assert_eq!(first_ops(), [op::FAIL, op::FAIL]);
}

#[test]
fn nil_is_not_absence_and_a_mistyped_cell_is_named() {
    let mut state = State::new(true);
    assert_eq!(state.get::<Value>("last").unwrap(), None);
    state.put("last", ());
    assert_eq!(state.get("last").unwrap(), Some(Value::Nil));
    let error = state.get::<u64>("last").unwrap_err();
    assert_eq!(error.to_string(), "cell \"last\" is nil, not an integer");
}

#[test]
fn a_time_to_live_never_becomes_for_ever() {
    let sent = |ttl| {
        State::new(true).put_for("seen", true, ttl);
        STORE.with_borrow(|store| store.keys[&store.current]["seen"].1)
    };
    let ttls = [Duration::ZERO, Duration::from_micros(1001), Duration::from_secs(2), Duration::MAX];
    assert_eq!(ttls.map(sent), [1, 2, 2000, i64::MAX]);
}
