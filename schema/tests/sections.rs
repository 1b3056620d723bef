//! A small section through renamings, changes and migrations.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use twinstep_schema::{
    Error, Migration, Section, Stamp, Value, ZERO, decode, find_fault, json, schema_of, to_bytes,
};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Gate {
    Closed,
    Line(u8, bool),
    Until { cycle: u64 },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Timer {
    count: u32,
    target: u32,
    gate: Option<Gate>,
}

fn section(schemas: &[String], migrations: &[Migration]) -> Section {
    let schemas: Vec<&str> = schemas.iter().map(|text| &*text.clone().leak()).collect();
    Section::new("test", schemas.leak(), migrations.to_vec().leak())
}

fn from_timer_to<T: DeserializeOwned>(migration: Migration) -> Section {
    section(&[schema_of::<Timer>(), schema_of::<T>()], &[migration])
}

fn load<T: DeserializeOwned>(section: &Section, stamp: Stamp, bytes: &[u8]) -> Result<T, Error> {
    decode(&section.to_bytes(&section.to_value(stamp, bytes)?)?)
}

const TIMER: Timer = Timer { count: 7, target: 70_000, gate: Some(Gate::Until { cycle: 9 }) };

#[test]
fn renaming_changes_no_byte_and_needs_no_migration() {
    #[derive(Serialize, Deserialize)]
    enum Door {
        Shut,
        Line(u8, bool),
        Till { time: u64 },
    }
    #[derive(Serialize, Deserialize)]
    struct Counter {
        value: u32,
        compare: u32,
        door: Option<Door>,
    }
    let renamed = Counter { value: 7, compare: 70_000, door: Some(Door::Till { time: 9 }) };
    assert_eq!(to_bytes(&renamed), to_bytes(&TIMER));
    let old = section(&[schema_of::<Timer>()], &[]);
    assert_eq!(find_fault::<Counter>(&old), None);
    assert_eq!(section(&[schema_of::<Counter>()], &[]).stamp(), old.stamp());
}

#[test]
fn a_changed_type_fails_until_it_has_a_schema_and_a_migration() {
    macro_rules! changed {
        ($cause:literal, $($field:ident: $of:ty),*) => {{
            #[derive(Serialize, Deserialize)]
            struct Changed { $($field: $of),* }
            let stale = find_fault::<Changed>(&section(&[schema_of::<Timer>()], &[]));
            assert!(stale.unwrap().contains("the code has"));
            let unmigrated = find_fault::<Changed>(&from_timer_to::<Changed>(|_| {}));
            assert!(unmigrated.as_deref().unwrap_or("none").contains($cause), "{unmigrated:?}");
        }};
    }
    #[derive(Serialize, Deserialize)]
    enum Fewer {
        Closed,
        Line(u8, bool),
    }
    changed!("`mode`: the field gets no value", count: u32, target: u32, gate: Option<Gate>, mode: u8);
    changed!("old field `target`", count: u32, gate: Option<Gate>);
    changed!("was u32, and is now u16", count: u16, target: u32, gate: Option<Gate>);
    changed!("old variant `Until`", count: u32, target: u32, gate: Option<Fewer>);
    changed!("does not fit", count: u32, target: u32, gate: Gate);
    // Values follow their names to a new order, so the migration has nothing to do.
    changed!("none", target: u32, count: u32, gate: Option<Gate>);
}

#[test]
fn older_versions_are_migrated_from_either_encoding() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Newer {
        spare: (Timer, [i16; 2]),
        compare: u64,
        count: u32,
        gates: Vec<Gate>,
        other: Timer,
    }
    let newer = from_timer_to::<Newer>(|state| {
        state.rename("sections::Timer", "target", "compare");
        state.add("sections::Timer", "spare", ZERO);
        state.add(
            "sections::Timer",
            "other",
            Value::zero_but(json!({"gate": {"Line": [3, true]}})),
        );
        state.each("sections::Timer", |timer| {
            let gates = timer.remove("gate").some().cloned().into_iter().chain(["Closed".into()]);
            timer.add("gates", gates.collect::<Vec<_>>());
        });
    });
    assert_eq!(find_fault::<Newer>(&newer), None);
    let expected = Ok(Newer {
        spare: (Timer { count: 0, target: 0, gate: None }, [0; 2]),
        compare: 70_000,
        count: 7,
        gates: vec![Gate::Until { cycle: 9 }, Gate::Closed],
        other: Timer { count: 0, target: 0, gate: Some(Gate::Line(3, true)) },
    });
    let old = section(&[schema_of::<Timer>()], &[]).stamp();
    assert_eq!(load(&newer, old, &to_bytes(&TIMER)), expected);
    assert_eq!(load(&newer, Stamp::FORMAT_1, &rmp_serde::to_vec_named(&TIMER).unwrap()), expected);
}

#[test]
fn a_missing_field_is_an_error_even_if_it_is_an_option() {
    let timers = section(&[schema_of::<Timer>()], &[]);
    let partial = rmp_serde::to_vec_named(&BTreeMap::from([("count", 1), ("target", 2)])).unwrap();
    let error = load::<Timer>(&timers, Stamp::FORMAT_1, &partial).unwrap_err();
    assert_eq!(error.to_string(), "sections::Timer lacks `gate`");
}

#[test]
fn other_versions_and_layouts_are_refused() {
    let timers = section(&[schema_of::<Timer>()], &[]);
    let refusal = |stamp| load::<Timer>(&timers, stamp, &to_bytes(&TIMER)).unwrap_err();
    assert_eq!(refusal(Stamp { version: 2, layout: None }), Error::Newer { found: 2, newest: 1 });
    assert_eq!(refusal(Stamp { version: 1, layout: Some(5) }), Error::Layout(1));
    assert!(matches!(refusal(Stamp { version: 0, layout: None }), Error::Damaged(_)));
}

#[test]
fn every_kind_of_value_passes_through_a_tree_unchanged() {
    type Numbers = (i8, i16, i32, i64, i128, u8, u16, u64, u128, f32, f64);
    type All = (Numbers, BTreeMap<u32, String>, [Gate; 2], serde_bytes::ByteBuf, char);
    let all: All = (
        (-128, -300, i32::MIN, i64::MAX, i128::MIN, 255, 300, u64::MAX, u128::MAX - 1, 1.5, -0.1),
        [(70_000, "é".into())].into(),
        [Gate::Closed, Gate::Line(200, true)],
        vec![1, 2, 3].into(),
        'x',
    );
    let section = section(&[schema_of::<All>()], &[]);
    assert_eq!(find_fault::<All>(&section), None);
    let whole = to_bytes(&all);
    assert_eq!(load::<All>(&section, section.stamp(), &whole).as_ref(), Ok(&all));
    for length in 0..whole.len() {
        assert!(section.to_value(section.stamp(), &whole[..length]).is_err());
    }
    assert!(decode::<All>(&[&whole[..], &[0]].concat()).is_err());
    assert_eq!(load(&section, Stamp::FORMAT_1, &rmp_serde::to_vec_named(&all).unwrap()), Ok(all));
}

#[test]
fn a_list_too_long_for_memory_is_refused() {
    let list = section(&[schema_of::<Vec<()>>()], &[]);
    assert!(list.to_value(list.stamp(), &to_bytes(&u64::MAX)).is_err());
}
