use std::fs;

use fairplay_protocol::anchor::*;
use fairplay_protocol::{Day, Header, Height, Network, Salts, Seeds};
use proptest::prelude::*;

const REGTEST_BITS: u32 = 0x207f_ffff;
const HEADERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data/headers");

fn day() -> Day {
    "2026-10-24".parse().unwrap()
}

fn regtest() -> Rules {
    Rules::new(Network::Regtest, 0.0)
}

fn mine(previous: Option<&Header>, minutes: i64, bits: u32) -> Header {
    let mut bytes = [1; 80];
    if let Some(previous) = previous {
        bytes[4..36].copy_from_slice(previous.hash().as_bytes());
        bytes[4..36].reverse();
    }
    let time = day().start().get() as i64 + minutes * 60;
    bytes[68..72].copy_from_slice(&(time as u32).to_le_bytes());
    bytes[72..76].copy_from_slice(&bits.to_le_bytes());
    let with_nonce = |nonce: u32| {
        bytes[76..].copy_from_slice(&nonce.to_le_bytes());
        Header::from_bytes(bytes)
    };
    (0..).map(with_nonce).find(|header| regtest().check(header).is_ok()).unwrap()
}

/// Heights 100 to 111 are the evening before; the blocks at `minutes` from midnight follow.
fn chain(minutes: &[i64]) -> Chain {
    let mut headers = Vec::new();
    for minute in (-300..-288).chain(minutes.iter().copied()) {
        headers.push(mine(headers.last(), minute, REGTEST_BITS));
    }
    Chain { first_height: Height::new(100), headers }
}

fn anchor_of(chain: &Chain) -> Result<u32, NoAnchor> {
    chain.evidence(day(), &regtest(), 2).map(|evidence| evidence.anchor.height.get())
}

#[test]
fn the_anchor_is_the_lowest_block_at_or_after_midnight() {
    assert_eq!(anchor_of(&chain(&[-2, 3, -1, 7])), Ok(113));
    assert_eq!(anchor_of(&chain(&[-2, 0, 5])), Ok(113));
    assert_eq!(anchor_of(&chain(&[30, -50, -40])), Ok(112));
    assert_eq!(anchor_of(&chain(&[-2, -1])), Err(NoAnchor::NotMined));
    assert!(matches!(anchor_of(&chain(&[-2, 3])), Err(NoAnchor::Unconfirmed { found: 1, .. })));
}

#[test]
fn evidence_runs_from_the_lead_in_to_the_last_confirmation() {
    let evidence = chain(&[-2, 3, 4, 5, 6]).evidence(day(), &regtest(), 2).unwrap().chain;
    assert_eq!((evidence.first_height.get(), evidence.headers.len()), (101, 14));
    let short = Chain { first_height: Height::new(102), headers: evidence.headers[1..].to_vec() };
    assert_eq!(anchor_of(&short), Err(NoAnchor::NoLeadIn));
}

fn at_height_0(headers: &[Header]) -> Chain {
    Chain { first_height: Height::new(0), headers: headers.into() }
}

fn is_not_genesis(outcome: Result<Evidence, NoAnchor>) -> bool {
    matches!(outcome, Err(NoAnchor::Invalid(ChainError { reason: HeaderError::NotGenesis, .. })))
}

#[test]
fn only_the_genesis_block_needs_no_lead_in() {
    let afternoon = &chain(&[3, 800, 810]).headers[13..];
    assert!(is_not_genesis(at_height_0(afternoon).evidence(day(), &regtest(), 2)));

    let mut bytes = afternoon[0].to_bytes();
    bytes[4..36].fill(0);
    let with_nonce = |nonce| {
        bytes[76] = nonce;
        Header::from_bytes(bytes)
    };
    let genesis = (0..).map(with_nonce).find(|header| regtest().check(header).is_ok()).unwrap();
    let young = at_height_0(&[genesis, mine(Some(&genesis), 810, REGTEST_BITS)]);
    assert_eq!(anchor_of(&young), Ok(0));
    let renumbered = Chain { first_height: Height::new(7), ..young };
    assert_eq!(anchor_of(&renumbered), Err(NoAnchor::NoLeadIn));
}

#[test]
fn mainnet_has_one_genesis_block() {
    let genesis = bitcoin::constants::genesis_block(bitcoin::Network::Bitcoin).header;
    let genesis = Header::from_bytes(bitcoin::consensus::serialize(&genesis).try_into().unwrap());
    let rules = Rules::new(Network::Mainnet, 1.0);
    let found = at_height_0(&[genesis]).evidence(genesis.time().day(), &rules, 1);
    assert_eq!(found.unwrap().anchor.hash, genesis.hash());

    // Testnet's has enough work and no parent, so only its identity gives it away.
    let other = bitcoin::constants::genesis_block(bitcoin::Network::Testnet).header;
    let other = Header::from_bytes(bitcoin::consensus::serialize(&other).try_into().unwrap());
    assert!(is_not_genesis(at_height_0(&[other]).evidence(other.time().day(), &rules, 1)));
}

#[test]
fn a_broken_chain_proves_nothing() {
    let reason = |chain: &Chain, rules| chain.check(&rules).unwrap_err().reason;
    let mut skipping = chain(&[-2, 3, 7, 9]);
    skipping.headers.remove(13);
    assert_eq!(reason(&skipping, regtest()), HeaderError::Link);
    assert!(matches!(anchor_of(&skipping), Err(NoAnchor::Invalid(_))));

    let mut retargeted = chain(&[]);
    retargeted.headers.push(mine(retargeted.headers.last(), 1, 0x203f_ffff));
    assert_eq!(reason(&retargeted, regtest()), HeaderError::Retarget);
    assert_eq!(
        reason(&chain(&[]), Rules::new(Network::Mainnet, 1.0)),
        HeaderError::Bits(REGTEST_BITS)
    );
}

fn verdict(views: &[(&[i64], u32, bool)]) -> Result<Option<(u32, Vec<usize>)>, Dispute> {
    let view = |&(minutes, first, reaches_tip): &(&[i64], u32, bool)| View {
        chain: Chain { first_height: Height::new(first), ..chain(minutes) },
        reaches_tip,
    };
    let views: Vec<_> = views.iter().map(view).collect();
    let choice = choose(&views, |chain| chain.first_of(day()).map(|anchor| anchor.hash))?;
    Ok(choice.map(|c| (c.chain.first_of(day()).unwrap().height.get(), c.agreed)))
}

#[test]
fn the_most_work_wins_and_a_tie_waits() {
    let stale: (&[i64], _, _) = (&[3, 9], 100, true);
    assert_eq!(verdict(&[stale, stale, (&[-1, 4, 8], 100, true)]), Ok(Some((113, vec![2]))));
    assert_eq!(verdict(&[stale, (&[4, 8], 100, true)]), Err(Dispute::Branches));
    assert_eq!(verdict(&[stale, (&[-3, -2, -1], 100, true)]), Err(Dispute::Branches));
    assert_eq!(verdict(&[(&[3, 9], 100, false), (&[4, 8, 9], 100, true)]), Err(Dispute::Branches));
    assert_eq!(verdict(&[stale, (&[3, 8], 100, true)]), Ok(Some((112, vec![0, 1]))));
    assert_eq!(verdict(&[(&[], 100, true), stale]), Ok(Some((112, vec![1]))));
    assert_eq!(verdict(&[(&[-1], 100, true)]), Ok(None));
}

#[test]
fn heights_go_by_majority() {
    let [right, wrong]: [(&[i64], _, _); 2] = [(&[3, 9], 100, true), (&[3, 9, 12], 101, true)];
    assert_eq!(verdict(&[wrong, right, right]), Ok(Some((112, vec![1, 2]))));
    assert_eq!(verdict(&[wrong, right]), Err(Dispute::Heights));
}

fn mainnet(file: &str) -> Chain {
    let bytes = fs::read(format!("{HEADERS}/{file}")).unwrap();
    let headers = bytes.as_chunks().0.iter().copied().map(Header::from_bytes).collect();
    Chain { first_height: Height::new(file.split('-').nth(1).unwrap().parse().unwrap()), headers }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_data_anchors_follow_from_real_headers() {
    let table = fs::read_to_string(format!("{HEADERS}/anchors.csv")).unwrap();
    assert_eq!(table.lines().count(), 62);
    for row in table.lines().skip(1) {
        let [file, day, expected] = row.splitn(3, ',').collect::<Vec<_>>()[..] else { panic!() };
        let rules = Rules::new(Network::Mainnet, 1.0);
        let Anchor { height, hash, time } =
            mainnet(file).evidence(day.parse().unwrap(), &rules, 2).unwrap().anchor;
        let Seeds { map_number, seed, .. } = Seeds::new(hash, Salts::default());
        assert_eq!(format!("{height},{hash},{},{map_number},{seed}", time.get()), expected);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_data_headers_fail_when_bent() {
    let rules = Rules::new(Network::Mainnet, 3e13);
    let real = mainnet("mainnet-822528-830592.bin");
    let shifted = Chain { first_height: real.first_height.above(1), ..real.clone() };
    assert_eq!(shifted.check(&rules).unwrap_err().reason, HeaderError::Retarget);
    let (any_block, its_day) = (&real.headers[500..502], real.headers[500].time().day());
    assert!(is_not_genesis(at_height_0(any_block).evidence(its_day, &rules, 2)));
    let mut retimed = real.headers[0].to_bytes();
    retimed[68] ^= 1;
    assert_eq!(rules.check(&Header::from_bytes(retimed)), Err(HeaderError::Work));
    let old = mainnet("mainnet-205651-205891.bin").check(&rules).unwrap_err();
    assert!(matches!(old.reason, HeaderError::Difficulty { .. }));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn arbitrary_headers_prove_nothing(first: u32, bytes in prop::collection::vec(any::<u8>(), 0..400)) {
        let headers = bytes.as_chunks().0.iter().copied().map(Header::from_bytes).collect();
        let chain = Chain { first_height: Height::new(first), headers };
        prop_assert!(chain.evidence(day(), &Rules::new(Network::Mainnet, 1.0), 1).is_err());
    }
}
