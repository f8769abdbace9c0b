//! What the conformance suite cannot see: how records are laid out, and the serde feature.

use crate::abi::{bytes_at, call, op};
use crate::export::Component;
use crate::host::imports::{OUTPUTS, PAYLOAD};
use crate::reader::{Reader, is_name, utf8};
use crate::writer::Writer;
use crate::*;

mod http;
mod state;

fn encoded(value: impl Encode) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut to = Writer::new(&mut bytes);
    value.encode(&mut to);
    to.commit();
    assert!(value.bound().is_none_or(|bound| bytes.len() as u64 <= bound));
    bytes
}

fn send<C: Component>(running: &mut Option<C>, call: u32, payload: Vec<u8>) -> i32 {
    let size = payload.len();
    PAYLOAD.set(payload);
    export::call(running, call, size)
}

fn open<C: Component>() -> Option<C> {
    let context =
        fields! { "topology": "t", "component": "c", "task": 0, "tasks": 1, "config": fields! {} };
    let mut running = None;
    send(&mut running, call::OPEN, encoded(context));
    running
}

fn batch(first: u64, tuples: &[Vec<u8>]) -> Vec<u8> {
    let count = tuples.len() as u32;
    let mut payload = first.to_le_bytes().to_vec();
    payload.extend([count, 0, 0, 28, 28 + 4 * count].into_iter().flat_map(u32::to_le_bytes));
    let mut end = 0;
    for tuple in tuples {
        end += tuple.len() as u32;
        payload.extend(end.to_le_bytes());
    }
    [payload, tuples.concat()].concat()
}

/// Takes the records that the host was given.
fn records() -> Vec<String> {
    let all = OUTPUTS.take().concat();
    let (mut rest, mut lines) = (&all[..], Vec::new());
    while !rest.is_empty() {
        let (body, next) = rest[8..].split_at(u32::from_le_bytes(bytes_at(rest, 4)) as usize);
        let id = u64::from_le_bytes(bytes_at(body, 0));
        lines.push(match rest[0] {
            op::ACK => format!("ack {id}+{}", u32::from_le_bytes(bytes_at(body, 8))),
            op::FAIL => format!("fail {id}: {}", String::from_utf8_lossy(&body[8..])),
            _ => "emit".into(),
        });
        rest = next;
    }
    lines
}

/// Emits 40 KB, and then needs a field.
struct Pad;

impl Bolt for Pad {
    fn open(_: &mut Task) -> Result<Self> {
        Ok(Pad)
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        out.emit(fields! { "pad": [0u8; 40_000] });
        input.get::<bool>("ok").map(drop)
    }
}

#[test]
fn a_failed_tuple_loses_its_emits_however_full_the_buffer_and_acks_merge() {
    let (good, bad) = (encoded(fields! { "ok": true }), encoded(fields! { "ok": 1 }));
    let mut bolt = open::<bolt::Running<Pad>>();
    send(&mut bolt, call::EXECUTE, batch(1, &[good.clone(), bad]));
    assert_eq!(records(), ["emit", "ack 1+1", "fail 2: field \"ok\" is an integer, not a boolean"]);
    send(&mut bolt, call::EXECUTE, batch(3, &[good.clone(), good]));
    assert_eq!(records(), ["emit", "emit", "ack 3+2"]);
}

/// Reads its tuples late, once it has three.
struct Late(Vec<Held>);

impl RichBolt for Late {
    fn open(_: &mut Task) -> Result<Self> {
        Ok(Late(Vec::new()))
    }

    fn execute(&mut self, input: Held, out: &mut RichOutput) -> Result {
        self.0.push(input);
        if self.0.len() == 3 {
            for tuple in self.0.drain(..) {
                tuple.get::<u8>("n")?;
                out.ack(tuple);
            }
        }
        Ok(())
    }
}

#[test]
fn a_run_of_acks_stays_within_its_batch() {
    let tuple = encoded(fields! { "n": 1 });
    let mut bolt = open::<rich::Running<Late>>();
    send(&mut bolt, call::EXECUTE, batch(1, std::slice::from_ref(&tuple)));
    send(&mut bolt, call::EXECUTE, batch(2, &[tuple.clone(), tuple]));
    assert_eq!(records(), ["ack 1+1", "ack 2+2"]);
}

#[test]
fn a_bad_field_is_charged_to_the_held_tuple_that_has_it() {
    let tuples = [256, 1, 1].map(|n| encoded(fields! { "n": n }));
    let run = || send(&mut open::<rich::Running<Late>>(), call::EXECUTE, batch(1, &tuples));
    assert!(std::panic::catch_unwind(run).is_err());
    assert_eq!(records(), ["fail 1: field \"n\" is outside the range of u8"]);
}

#[test]
fn values_survive_at_each_boundary_of_width() {
    let powers = (0..63).flat_map(|bit| [-1, 0, 1].map(|step| (1i64 << bit) + step));
    let mut values: Vec<_> = powers.flat_map(|n| [Value::Int(n), Value::Int(-n)]).collect();
    values.extend([Value::Int(i64::MIN), Value::Uint(u64::MAX), Value::Float(0.1), Value::Nil]);
    for size in (0..70).chain([255, 256, 65_535, 65_536]) {
        let text: String = ('!'..='~').cycle().take(size).collect();
        values.extend([Value::Bytes(text.clone().into()), Value::Ext(-1, text.clone().into())]);
        values.extend([Value::String(text), Value::Array(vec![Value::Bool(true); size])]);
        values.push(Value::Map(vec![(Value::Int(1), Value::Nil); size]));
    }
    for value in values {
        let bytes = encoded(&value);
        assert_eq!(Value::decode(&mut Reader(&bytes)).unwrap(), value);
        assert_eq!(Reader(&bytes).value().len(), bytes.len());
    }
}

#[test]
fn the_short_cuts_look_at_every_byte() {
    for size in 0..40 {
        let name = "a".repeat(size);
        assert!(is_name(name.as_bytes(), &name) && utf8(name.as_bytes()).is_some());
        for at in 0..size {
            let mut key = name.clone().into_bytes();
            key[at] = 0xff;
            assert!(!is_name(&key, &name) && utf8(&key).is_none(), "byte {at} of {size}");
        }
    }
}

#[test]
fn rest_adds_and_replaces_fields() {
    let input = encoded(fields! { "a": 1, "b": [2, 3] });
    let want = encoded(fields! { "b": [2, 3], "a": "new", "c": () });
    assert_eq!(encoded(fields! { "a": "new", "c": (), ..Tuple(&input) }), want);
}

#[test]
fn a_float_is_an_integer_only_if_it_is_whole_and_fits() {
    let read = |n: f64| Tuple(&encoded(fields! { "n": n })).get::<i64>("n").ok();
    let floats = [5.0, 5.5, 2f64.powi(63), f64::NAN, f64::INFINITY];
    assert_eq!(floats.map(read), [Some(5), None, None, None, None]);
}

#[cfg(feature = "serde")]
#[test]
fn serde_borrows_writes_maps_and_names_bad_fields() {
    use std::collections::BTreeMap;
    use std::ops::Range;

    let span = encoded(fields! { "start": "a", "end": "z" });
    assert_eq!(Tuple(&span).deserialize::<Range<&str>>().unwrap(), "a".."z");
    assert_eq!(encoded(Serde("a".."z")), span);

    let nested = encoded(fields! { "spans": [fields! { "start": 1, "end": "z" }] });
    let error = Tuple(&nested).deserialize::<BTreeMap<&str, Vec<Range<u8>>>>().unwrap_err();
    assert!(error.to_string().starts_with("field \"spans[0].end\" is wrong"), "{error}");
    let error = Tuple(&encoded(fields! { "start": 1 })).deserialize::<Range<u8>>().unwrap_err();
    assert_eq!(error.to_string(), "missing field `end`");
}
