//! Save states from files, as the engine takes them.

use twinstep_hle::{Backend, Game, MachineOptions, Options, Snapshot, packs};
use twinstep_machine::MACHINE;

#[test]
fn a_released_state_opens_with_its_hooks() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../machine/tests/released/0.1.0");
    let state = Some(format!("{folder}/town.state").into());
    let options = Options { state, packs: vec![packs::dothack()], ..Options::default() };
    let mut game = Game::start(format!("{folder}/demo.cso"), &options).unwrap();
    game.run(4).unwrap();
    assert_eq!(game.frame().since_power_on, 404);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "the panic is that of an overflow check")]
fn a_forged_state_that_makes_a_chip_panic_is_taken_back() {
    let machine = MachineOptions { backend: Backend::Interpreter, ..MachineOptions::default() };
    let [mut game, mut untouched] = [(); 2].map(|()| {
        let options = Options { machine: machine.clone(), ..Options::default() };
        let mut game = Game::start("demo", &options).unwrap();
        game.run(5).unwrap();
        game
    });
    let file = game.snapshot().unwrap().to_bytes();
    let mut forged = twinstep_machine::Snapshot::from_bytes(&file).unwrap();
    let mut value = forged.value(&MACHINE).unwrap();
    value["ee.issued"] = u64::MAX.into();
    forged.put_value(&MACHINE, &value).unwrap();

    game.run(1).unwrap();
    let forged = Snapshot::from_bytes(&forged.to_bytes()).unwrap();
    let error = game.restore(&forged).and_then(|()| game.run(60)).unwrap_err().to_string();
    assert!(error.starts_with("the save state is damaged"), "{error}");
    game.run(2).unwrap();
    untouched.run(3).unwrap();
    assert_eq!((game.cycles(), game.state_hash()), (untouched.cycles(), untouched.state_hash()));
}
