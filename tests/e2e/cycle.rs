//! Days that go well.

use fairplay_tests::World;

#[test]
fn a_day_is_sealed_and_its_proofs_fit_the_root_on_chain() {
    let world = World::start();
    let runs = world.play(world.first, 7);
    world.seal(world.first);
    world.assert_sealed(world.first, &runs);
}
