//! `hooks`, `diff`, `call`, `types`, `signatures`, and the hook flags of `run`.

use serde_json::Value;

use crate::rig::Rig;

#[test]
fn hooks_are_listed_with_the_reason_when_they_are_not_bound() {
    let rig = Rig::new();
    rig.run("hooks demo --notes").expect(0).says("in gcmn.prg, by symbol").says("Inferred:");
    rig.write("stripped.iso", twinstep_testroms::RELINKED_DISC);
    rig.run("hooks stripped.iso").expect(0).says("not bound: no symbol `fieldrand`");
    rig.run("diff stripped.iso").refuses(&["stripped.iso", "no hook is bound"]);

    rig.run("signatures demo -o demo.json").expect(0);
    // As PowerShell saves it.
    let text = format!("\u{feff}\r\n{}", rig.text("demo.json"));
    rig.write("demo.json", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    rig.run("hooks stripped.iso --signatures demo.json --json hooks.json").expect(0);
    let hooks = rig.json("hooks.json");
    assert!(hooks["hooks"].as_array().unwrap().iter().all(|hook| hook["by"] == "signature"));
    rig.run("diff stripped.iso CLOUD::Move --cases 100 --signatures demo").expect(0);
}

#[test]
fn diff_ends_with_the_status_of_its_verdicts() {
    let rig = Rig::new();
    rig.run("diff demo fieldrand CLOUD::Move --cases 500 --json d.json").expect(0);
    let verdict = &rig.json("d.json")["hooks"][1];
    assert_eq!((&verdict["hook"], &verdict["verified"]), (&"CLOUD::Move".into(), &500.into()));

    // The twin does not call this helper of the original's.
    let ran = rig.run("diff demo CLOUD::Move --compare-calls sqrt").expect(1);
    ran.says("call 1: original sqrt, twin no call");
    let replay = "diff demo --replay twinstep-cases/CLOUD-Move-mismatch-1.json";
    rig.run(replay).expect(1).says("call 1: original sqrt, twin no call");

    rig.run("diff demo CLOUD::Mvoe").refuses(&["no hook called `CLOUD::Mvoe`"]);
    rig.run("diff demo --replay d.json").refuses(&["d.json: not a Twinstep case file"]);
}

#[test]
fn a_run_captures_watches_and_traces() {
    let rig = Rig::in_town();
    let flags = "--capture CLOUD::Move --capture-calls 30 --trace CLOUD::M* --trace-file calls.txt \
                 --watch seed --watch plw.player->pos --watch-file values.jsonl --profile";
    let ran = rig.run(&format!("run demo --headless --load-state town.state --frames 6 {flags}"));
    ran.expect(0).says("saved 30 calls of CLOUD::Move").says("(hooked)");
    assert_eq!(rig.text("calls.txt").lines().count(), 3 * 25);
    let text = rig.text("values.jsonl");
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((lines.len(), &lines[5]["frame"]), (6, &206.into()));
    assert_eq!(lines[5]["values"]["plw.player->pos"].as_array().unwrap().len(), 4);

    rig.run("diff demo --replay twinstep-cases").expect(0).says("CLOUD::Move: 30 cases verified");
    let seed = &lines[0]["values"]["seed"];
    assert!(seed.is_u64() && seed != 13);
    rig.run("call demo CLOUD::Move 0 --load-state town.state").expect(3).says("faults at");
}

#[test]
fn whole_runs_are_compared_frame_by_frame() {
    let rig = Rig::in_town();
    rig.write("walk.txt", "0 hold UP for 6\n");
    let whole = "diff demo --load-state town.state --input walk.txt --watch plw.player->pos";
    rig.run(&format!("{whole} --frames 8")).expect(0).says("8 frames are the same");
    rig.run(&format!("{whole} --frames 3 --each waterUVModifi2")).expect(0);
}

/// The originals read this table and their twins do not, so only one side's models are bent.
#[test]
fn whole_runs_that_part_name_the_frame_and_the_place() {
    let rig = Rig::in_town();
    rig.write("bend.txt", "8 write sineCoefficients+12:f32 = -0.25\n");
    let whole = "diff demo --load-state town.state --input bend.txt --frames 20";
    rig.run(&format!("{whole} --json d.json")).expect(1).says("the runs part at frame");
    let report = rig.json("d.json");
    assert!(report["passed"] == false && report["parting"]["place"] == "the picture's hash");
    assert_eq!(report["parting"]["frame"], report["frames"].as_u64().unwrap() + 1);
    let watched = rig.run(&format!("{whole} --watch lensFlare.eff[0]->pos")).expect(1);
    watched.says("the runs part at frame 9").says("lensFlare.eff[0]->pos[0]: off ");
}

#[test]
fn call_and_types_answer_on_standard_output() {
    let rig = Rig::new();
    assert!(rig.run("call demo fieldrand 100").expect(0).out.starts_with("result  38\n"));
    rig.run("call demo DEG2RAD -32768").expect(0).says("(c0490fdb)");
    rig.run("call demo nothing").refuses(&["no symbol `nothing`"]);
    assert!(rig.run("types demo CLOUD").expect(0).out.contains("pub pos: Vec4,"));
}
