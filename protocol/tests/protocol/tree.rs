use fairplay_protocol::tree::{Absence, Builder, Neighbor, Node, Proof, Root, Tree};
use fairplay_protocol::{Digest, Fingerprint, Rank, Score};
use proptest::prelude::*;
use rs_merkle::{Hasher, MerkleTree};

use crate::fingerprint;

#[derive(Clone)]
struct Rfc6962;

impl Hasher for Rfc6962 {
    type Hash = [u8; 32];

    fn hash(data: &[u8]) -> [u8; 32] {
        Digest::of(data).to_bytes()
    }

    fn concat_and_hash(left: &[u8; 32], right: Option<&[u8; 32]>) -> [u8; 32] {
        right.map_or(*left, |right| Self::hash(&[&[1], &left[..], right].concat()))
    }
}

fn leaf_hash(leaf: &Fingerprint) -> [u8; 32] {
    Rfc6962::hash(&[&[0], &leaf.as_bytes()[..]].concat())
}

#[test]
fn equals_rs_merkle_around_every_tile_boundary() {
    for entries in (1..=33).chain([255, 256, 257, 511, 512, 513, 65_535, 65_536, 65_537]) {
        let tree: Tree = (0..entries).map(fingerprint).collect();
        let hashes: Vec<_> = tree.leaves().iter().map(leaf_hash).collect();
        let reference = MerkleTree::<Rfc6962>::from_leaves(&hashes);
        assert_eq!(Some(tree.root().to_bytes()), reference.root(), "{entries} leaves");
        for index in [0, hashes.len() / 2, hashes.len() - 1] {
            let proof = tree.proof(tree.leaves()[index]).unwrap();
            let path: Vec<_> = proof.path.iter().map(|node| node.to_bytes()).collect();
            assert_eq!(path, reference.proof(&[index]).proof_hashes(), "{index} of {entries}");
        }
    }
}

#[test]
fn depends_only_on_the_set() {
    let root = |order: &[u64]| order.iter().copied().map(fingerprint).collect::<Tree>().root();
    assert_eq!(root(&[1, 2, 3]), root(&[3, 1, 3, 2, 1]));
}

#[test]
fn builder_refuses_repeats_and_disorder() {
    let [low, high] = [1, 2].map(|byte| Fingerprint::from_bytes([byte; 32]));
    let mut builder = Builder::default();
    builder.push(high).unwrap();
    assert!(builder.push(high).unwrap_err().to_string().ends_with("appears twice"));
    assert!(builder.push(low).unwrap_err().to_string().ends_with("is out of order"));
    assert_eq!(builder.entries(), 1);
}

#[test]
fn threads_and_the_pace_of_taking_change_no_tile() {
    let mut leaves: Vec<_> = (0..70_000).map(fingerprint).collect();
    leaves.sort_unstable();
    let build = |threads: usize, pace: usize| {
        let (mut builder, mut tiles) = (Builder::with_threads(threads.try_into().unwrap()), vec![]);
        for stretch in leaves.chunks(pace) {
            stretch.iter().for_each(|leaf| builder.push(*leaf).unwrap());
            tiles.extend(builder.take_tiles());
        }
        let (root, rest) = builder.finish();
        (root, [tiles, rest].concat())
    };
    let expected = build(1, 1);
    assert_eq!(expected.0, leaves.iter().copied().collect::<Tree>().root());
    for (threads, pace) in [(2, 16_384), (3, 5_000), (64, 70_000)] {
        assert!(build(threads, pace) == expected, "{threads} threads, {pace} at a time");
    }
}

#[test]
fn a_bent_proof_is_false() {
    let tree: Tree = (0..11).map(fingerprint).collect();
    let leaf = tree.leaves()[4];
    let good = tree.proof(leaf).unwrap();
    let bends: [fn(&mut Proof); 6] = [
        |p| p.entries += 1,
        |p| p.index += 1,
        |p| p.index = u64::MAX,
        |p| p.path.truncate(3),
        |p| p.path.push(p.path[0]),
        |p| p.path.swap(0, 1),
    ];
    assert!(good.verify(leaf, tree.root(), 11));
    for bend in bends {
        let mut proof = good.clone();
        bend(&mut proof);
        assert!(!proof.verify(leaf, tree.root(), 11), "{proof:?}");
    }
    let inner = Rfc6962::concat_and_hash(&leaf_hash(&leaf), Some(good.path[0].as_bytes()));
    let from_inner = Proof { index: 2, entries: 6, path: good.path[1..].to_vec() };
    assert!(!from_inner.verify(Fingerprint::from_bytes(inner), tree.root(), 6));
}

#[test]
fn an_absence_is_proved_at_every_place_and_for_no_leaf() {
    for entries in 0..8 {
        let tree: Tree = (0..entries).map(fingerprint).collect();
        for missing in (100..164).map(fingerprint) {
            let absence = tree.absence(missing).unwrap();
            assert!(absence.verify(missing, tree.root(), entries));
            assert!(!tree.leaves().iter().any(|leaf| absence.verify(*leaf, tree.root(), entries)));
        }
        assert!(tree.leaves().iter().all(|leaf| tree.absence(*leaf).is_none()));
    }
}

#[test]
fn true_leaves_that_are_not_adjacent_prove_no_absence() {
    let tree: Tree = (0..3).map(fingerprint).collect();
    let leaves = tree.leaves();
    let neighbor = |i: usize| Some(Neighbor::new(leaves[i], tree.proof(leaves[i]).unwrap()));
    for (below, above) in
        [(neighbor(0), neighbor(2)), (neighbor(0), None), (None, neighbor(2)), (None, None)]
    {
        assert!(!Absence::between(below, above).verify(leaves[1], tree.root(), 3));
    }
}

#[test]
fn the_best_run_has_the_top_score_and_then_the_lowest_fingerprint() {
    let rank =
        |score, byte| Rank::new(Score::new(score).unwrap(), Fingerprint::from_bytes([byte; 32]));
    assert_eq!(
        [rank(4, 0), rank(5, 2), rank(5, 1), rank(5, 3)].into_iter().max(),
        Some(rank(5, 1))
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn arbitrary_proofs_are_false(index: u64, entries: u64, path: Vec<[u8; 32]>) {
        let proof = Proof { index, entries, path: path.into_iter().map(Node::from_bytes).collect() };
        prop_assert!(!proof.verify(fingerprint(0), Root::empty(), entries));
    }
}
