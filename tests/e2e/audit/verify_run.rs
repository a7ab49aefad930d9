//! The contract's `verify-run`, on the real VM, against proofs from the Rust tree.

use fairplay_protocol::tree::{Node, Proof, Root, Tree};
use fairplay_protocol::{Day, Fingerprint};
use serde_json::json;

use super::operator::Operator;

/// Seals a root, and asserts that the contract accepts each proof, and judges damaged ones as Rust does.
fn compare(
    operator: &Operator,
    day: Day,
    root: Root,
    proofs: Vec<(Fingerprint, Proof)>,
    random: &mut fastrand::Rng,
) {
    let (key, entries) = (day.key(), proofs[0].1.entries);
    operator.call(
        "seal-week",
        &[format!("u{key}"), format!("0x{root}"), format!("u{entries}"), "u1".into()],
    );
    let mut cases = Vec::new();
    for (leaf, proof) in proofs {
        let (mut other_leaf, mut damaged) = (leaf, proof.clone());
        let position = random.usize(..proof.path.len().max(1));
        match random.u8(..5) {
            0 => damaged.index ^= 1 << random.u32(..=entries.ilog2()),
            1 if !proof.path.is_empty() => drop(damaged.path.remove(position)),
            2 if !proof.path.is_empty() => damaged.path[position] = node(random),
            3 => damaged.path.push(node(random)),
            _ => other_leaf = Fingerprint::from_bytes(root.to_bytes()),
        }
        cases.extend([(leaf, proof, true), (other_leaf, damaged, false)]);
    }
    let call = |(leaf, proof, _): &(Fingerprint, Proof, bool)| {
        let path: String = proof.path.iter().map(|node| format!(" 0x{node}")).collect();
        let args = [
            format!("=u{key}"),
            format!("=0x{leaf}"),
            format!("=u{}", proof.index),
            format!("=(list{path})"),
        ];
        json!({"function": "verify-run", "args": args})
    };
    let calls: Vec<_> = cases.iter().map(call).collect();
    let reply = operator
        .net
        .control("/stacks/read", json!({"contract": operator.auditor.contract, "calls": calls}));
    for (i, (leaf, proof, expected)) in cases.iter().enumerate() {
        assert_eq!(proof.verify(*leaf, root, entries), *expected, "{proof:?}");
        assert_eq!(reply["results"][i]["repr"], expected.to_string(), "{proof:?}");
    }
}

fn node(random: &mut fastrand::Rng) -> Node {
    Node::from_bytes(std::array::from_fn(|_| random.u8(..)))
}

#[test]
fn the_contract_and_rust_agree_on_every_proof() {
    let (operator, mut random) = (Operator::start("full", 0), fastrand::Rng::with_seed(6962));
    let mut days = (1..).map(|back| operator.first.offset(-back));
    for size in 1..=33 {
        let tree: Tree = (0..size).map(|_| Fingerprint::of(node(&mut random).as_bytes())).collect();
        let proofs = tree.leaves().iter().map(|&leaf| (leaf, tree.proof(leaf).unwrap())).collect();
        compare(&operator, days.next().unwrap(), tree.root(), proofs, &mut random);
    }
    let entries = 1 << 26;
    for index in [0, entries / 2, entries - 1, random.u64(..entries), random.u64(..entries)] {
        let proof = Proof { index, entries, path: (0..26).map(|_| node(&mut random)).collect() };
        let leaf = Fingerprint::of(&index.to_be_bytes());
        compare(
            &operator,
            days.next().unwrap(),
            proof.root(leaf).unwrap(),
            vec![(leaf, proof); 8],
            &mut random,
        );
    }
}
