//! The rules of keys, addresses, values and payloads, by example.

use std::fmt::Debug;

use fairplay_chain_clients::stacks::{
    Address, ContractId, Network, ParseError, Payload, PrivateKey, Transaction, Value,
};
use secrecy::ExposeSecret;
use serde_json::json;

use crate::fixtures::{contract, transaction};

#[track_caller]
fn assert_breaks<T: Debug>(result: Result<T, ParseError>, rule: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(rule), "no {rule:?} in {error}");
}

#[test]
fn an_untidy_key_is_the_clean_one() {
    let hex_of =
        |text: &str| text.parse::<PrivateKey>().unwrap().to_hex().expose_secret().to_owned();
    let (hex, words) = ("a7".repeat(32), format!("{}about", "abandon ".repeat(11)));
    for clean in [hex.clone(), format!("{hex}01")] {
        let wrapped = format!("{}\n{}", &clean[..40], &clean[40..]);
        for text in
            [format!("0x{clean}"), format!("\u{feff} {}\r\n", clean.to_uppercase()), wrapped]
        {
            assert_eq!(hex_of(&text), clean);
        }
    }
    assert_eq!(
        hex_of(&format!("\u{feff}{}\n", words.to_uppercase().replace(' ', " \r\n"))),
        hex_of(&words)
    );
    assert_eq!(format!("{:?}", hex.parse::<PrivateKey>().unwrap()), "PrivateKey { .. }");
}

#[test]
fn a_bad_key_is_explained_but_not_shown() {
    for (text, rule) in [
        (String::new(), "64 or 66 hex digits"),
        ("a7".repeat(31), "64 or 66 hex digits"),
        (format!("{}zz", "a7".repeat(31)), "64 or 66 hex digits"),
        ("a7".repeat(33), "must end in 01"),
        ("00".repeat(32), "above zero"),
        ("ff".repeat(32), "below the order"),
        ("abandon ".repeat(11), "not 11"),
        ("abandon ".repeat(12), "checksum"),
        (format!("{}abandonn", "abandon ".repeat(11)), "word 12 "),
    ] {
        let result = text.parse::<PrivateKey>();
        let shown = format!("{result:?}");
        assert!(!shown.contains("a7") && !shown.contains("abandon"), "{shown}");
        assert_breaks(result, rule);
    }
}

#[test]
fn an_address_knows_its_network_and_catches_a_typing_mistake() {
    let key = PrivateKey::from_bytes([1; 32]).unwrap();
    let multisig: Address = "SM3VDXK3WZZSA84XXFKAFAF15NNZX32CTSG82JFQ4".parse().unwrap();
    let networks = |address: Address| {
        [Network::Mainnet, Network::Testnet].map(|network| address.is_on(network))
    };
    assert_eq!(networks(key.address(Network::Mainnet)), [true, false]);
    assert_eq!(networks(key.address(Network::Testnet)), [false, true]);
    assert_eq!(networks(multisig), [true, false]);

    for (text, rule) in [
        ("SP000000000000000000002Q6VF79", "checksum"),
        ("ST000000000000000000002Q6VF78", "checksum"),
        ("SP0000000000000000000002Q6VF78", "checksum"),
        ("SPO00000000000000000002Q6VF78", "without I, L, O or U"),
        ("S", "a Stacks address is"),
    ] {
        assert_breaks(text.parse::<Address>(), rule);
    }
}

#[test]
fn a_payload_that_no_node_could_decode_is_refused() {
    assert_breaks(contract().address().to_string().parse::<ContractId>(), "ADDRESS.name");
    for name in ["", "9lives", "a.b", "a/b", &"a".repeat(41)] {
        assert_breaks(ContractId::new(contract().address(), name), "a contract name");
        assert_breaks(Payload::deploy(name, ""), "a contract name");
    }
    assert_breaks(Payload::deploy("a", "(ok\tu1)\n(ok u2)\r\n"), "line 2");
    assert_breaks(Payload::deploy("a", ";; µ"), "line 1");
    assert_breaks(Payload::deploy("a", &" ".repeat(2 << 20)), "2 MiB");
    assert_breaks(Payload::call(&contract(), "two words", vec![]), "a Clarity name");
    for (arg, rule) in [
        (Value::Ascii("µ".into()), "argument 1: a string-ascii"),
        (Value::tuple([]), "at least one field"),
        (Value::tuple([(&*"a".repeat(300), Value::Int(0))]), "a Clarity name"),
        (Value::Buffer(vec![0; 1 << 20]), "1 MiB"),
    ] {
        assert_breaks(Payload::call(&contract(), "f", vec![arg]), rule);
    }
}

#[test]
fn a_value_cannot_claim_more_than_it_holds() {
    let decode = |hex: &str| Value::from_bytes(&const_hex::decode(hex).unwrap());
    for tag in ["02", "0b", "0c", "0d", "0e"] {
        assert_breaks(decode(&format!("{tag}ffffffff")), "too early");
    }
    assert!(decode(&format!("{}09", "0a".repeat(31))).is_ok());
    assert_breaks(decode(&format!("{}09", "0a".repeat(32))), "32 levels");
    assert_breaks(decode(&"0a".repeat(500_000)), "32 levels");
    assert_breaks(decode("0303"), "left over");
    assert_breaks(decode("0c00000002016103016104"), "each field once");
    assert_breaks(decode(&format!("0520{}", "00".repeat(20))), "below 32");
}

#[test]
fn a_tuple_is_sorted_bytewise() {
    let tuple = Value::tuple([("a", Value::Bool(true)), ("B", Value::Bool(false))]);
    assert_eq!(const_hex::encode(tuple.to_bytes()), "0c00000002014204016103");
}

#[test]
fn a_value_reads_as_clarity_and_through_its_accessors() {
    let address = contract().address();
    let texts = vec![
        Value::Ascii("it's \"a\"\n".into()),
        Value::Utf8("µ".into()),
        Value::Contract(contract()),
    ];
    let value = Value::tuple([
        ("a", Value::Optional(Some(Value::UInt(1).into()))),
        ("b", Value::Buffer(vec![1, 255])),
        ("c", Value::Principal(address)),
        ("d", Value::Bool(true)),
        ("e", Value::Optional(None)),
        ("f", Value::Ok(Value::Err(Value::Int(-1).into()).into())),
        ("g", Value::List(texts)),
    ]);
    let start = format!(
        "(tuple (a (some u1)) (b 0x01ff) (c '{address}) (d true) (e none) (f (ok (err -1)))"
    );
    assert_eq!(
        value.to_string(),
        format!(r#"{start} (g (list "it's \"a\"\n" u"\u{{b5}}" '{address}.board)))"#)
    );

    let field = |name| value.field(name).unwrap();
    assert_eq!(field("a").as_optional().flatten().and_then(Value::as_uint), Some(1));
    assert_eq!(field("b").as_buffer(), Some(&[1, 255][..]));
    assert_eq!(field("c").as_principal(), Some(address));
    assert_eq!(field("d").as_bool(), Some(true));
    assert_eq!(field("e").as_optional(), Some(None));
    assert_eq!((value.field("z"), value.as_uint(), value.as_optional()), (None, None, None));
}

#[test]
fn stored_forms_are_plain_strings_and_numbers() {
    let tx = transaction();
    let values = (tx.clone(), tx.txid(), tx.nonce(), tx.fee(), contract(), Network::Testnet);
    let (hex, contract) = (const_hex::encode(tx.as_bytes()), "SP000000000000000000002Q6VF78.board");
    let stored = json!([hex, tx.txid().to_string(), 3, 400, contract, "testnet"]);
    assert_eq!(json!(values), stored);
    assert_eq!(Some(values), serde_json::from_value(stored).ok());
    assert!(serde_json::from_value::<Transaction>(json!(format!("{hex}00"))).is_err());
}

#[test]
fn any_flipped_bit_or_cut_in_a_transaction_shows() {
    let bytes = transaction().as_bytes().to_vec();
    for bit in 0..bytes.len() * 8 {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(Transaction::from_bytes(&damaged).is_err(), "bit {bit}");
    }
    assert!((0..bytes.len()).all(|length| Transaction::from_bytes(&bytes[..length]).is_err()));
}
