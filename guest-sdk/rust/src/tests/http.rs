//! The `request` hook and pending requests, against a host that has no network.

use super::*;
use crate::host::imports::REQUESTS;

/// Asks for each tuple's `url`, if it has one, and emits whatever comes of it.
struct Post;

fn post(input: Tuple) -> Result<Option<Request>> {
    Ok(input.get::<Option<&str>>("url")?.map(Request::post))
}

impl Bolt for Post {
    fn open(_: &mut Task) -> Result<Self> {
        Ok(Post)
    }

    fn request(&mut self, input: Tuple, _: &mut Task) -> Result<Option<Request>> {
        post(input)
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        assert!(in_flight() <= 64);
        if input.get::<Option<bool>>("ask")?.is_some() {
            let mut why = || out.response().unwrap_err().to_string();
            assert_eq!(why(), why());
        }
        out.emit(input);
        Ok(())
    }
}

impl RichBolt for Post {
    fn open(_: &mut Task) -> Result<Self> {
        Ok(Post)
    }

    fn request(&mut self, input: Tuple, _: &mut Task) -> Result<Option<Request>> {
        post(input)
    }

    fn execute(&mut self, input: Held, out: &mut RichOutput) -> Result {
        assert!(out.response().unwrap_err().to_string().contains("gave no request"));
        out.ack(input);
        Ok(())
    }
}

fn in_flight() -> usize {
    REQUESTS.with_borrow(|requests| requests.iter().flatten().count())
}

#[test]
fn a_request_with_no_response_fails_its_tuple_unless_execute_heard_of_it() {
    let tuples = [
        encoded(fields! {}),
        encoded(fields! { "url": "u" }),
        encoded(fields! { "url": "u", "ask": true }),
        encoded(fields! { "url": "u", "ask": 1 }),
    ];
    send(&mut open::<bolt::Running<Post>>(), call::EXECUTE, batch(1, &tuples));
    let unasked = "fail 2: no network outside WebAssembly";
    let own = "fail 4: field \"ask\" is an integer, not a boolean";
    assert_eq!(records(), ["emit", "ack 1+1", unasked, "emit", "ack 3+1", own]);

    send(
        &mut open::<bolt::Running<Post>>(),
        call::EXECUTE,
        batch(1, &vec![tuples[2].clone(); 200]),
    );
    assert_eq!((records().len(), in_flight()), (400, 0));
}

#[test]
fn a_rich_bolt_does_not_get_a_tuple_whose_hook_or_request_failed() {
    let tuples =
        [encoded(fields! { "url": "u" }), encoded(fields! { "url": 1 }), encoded(fields! {})];
    send(&mut open::<rich::Running<Post>>(), call::EXECUTE, batch(1, &tuples));
    let bad = "fail 2: field \"url\" is an integer, not a string";
    assert_eq!(records(), ["fail 1: no network outside WebAssembly", bad, "ack 3+1"]);
    assert_eq!(in_flight(), 0);
}

#[test]
fn a_request_keeps_its_last_header_rounds_its_timeout_up_and_ends_when_dropped() {
    let request = Request::get("u").header("a", "1").header("A", "2");
    let pending = request.timeout(std::time::Duration::from_nanos(1)).send();
    let sent = REQUESTS.with_borrow(|requests| requests[0].clone().unwrap());
    let headers: Tuple = Tuple(&sent).get("headers").unwrap();
    assert_eq!(headers.as_bytes(), encoded(fields! { "A": "2" }));
    assert_eq!(Tuple(&sent).get::<u32>("timeout_ms").unwrap(), 1);
    drop(pending);
    assert_eq!(in_flight(), 0);
}
