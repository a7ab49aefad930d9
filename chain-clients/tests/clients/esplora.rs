use std::sync::Arc;

use fairplay_chain_clients::ErrorKind;
use fairplay_chain_clients::bitcoin::{Esplora, Paced, Source};
use fairplay_protocol::Height;
use serde_json::json;

use crate::fixtures::{HOUR, LIMITS, assert_fails, block, blocks, esplora, listed};
use crate::server::{Server, reply};

fn answering(status: u16, body: impl ToString) -> Esplora {
    esplora(&Server::always(reply(status, body)).url)
}

#[tokio::test]
async fn each_method_is_one_request_to_its_route() {
    let header = block(4).header;
    let server = Server::start(move |request| match request.line.as_str() {
        "GET /api/blocks" => reply(200, listed((20..35).rev())),
        "GET /api/blocks/4" => reply(200, listed([4, 3, 1, 0])),
        "GET /api/block-height/4" => reply(200, format!("{}\n", header.hash())),
        line if line == format!("GET /api/block/{}/header", header.hash()) => reply(200, header),
        _ => reply(400, "no such route"),
    });
    let source = esplora(&server.url.join("api").unwrap());
    assert_eq!(source.name(), server.name());
    assert_eq!(source.recent().await, Ok(blocks((20..35).rev())));
    assert_eq!(source.page(Height::new(4)).await, Ok(blocks([4, 3, 1, 0])));
    assert_eq!(source.hash_at(Height::new(4)).await, Ok(Some(header.hash())));
    assert_eq!(source.header(header.hash()).await, Ok(Some(header)));
    assert_eq!(server.requests().len(), 4);
}

#[tokio::test]
async fn only_the_apis_own_404_means_none() {
    let (height, hash) = (Height::new(9), block(9).header.hash());
    let source = answering(404, "Block not found");
    assert_eq!(source.page(height).await, Ok(vec![]));
    assert_eq!(source.hash_at(height).await, Ok(None));
    assert_eq!(source.header(hash).await, Ok(None));
    assert_fails(source.recent().await, ErrorKind::Status(404), "Block not found");

    for (status, body) in [
        (404, "<html>"),
        (400, "Invalid number"),
        (500, r#"{"error":"Block height out of range"}"#),
    ] {
        assert_fails(
            answering(status, body).hash_at(height).await,
            ErrorKind::Status(status),
            "HTTP",
        );
    }
}

#[tokio::test]
async fn a_page_holds_nothing_above_its_top() {
    let source = answering(200, listed([9, 8, 7]));
    assert_eq!(source.page(Height::new(100)).await, Ok(blocks([9, 8, 7])));
    assert_eq!(source.page(Height::new(8)).await, Ok(blocks([8, 7])));
    assert_eq!(answering(200, "[]").page(Height::new(8)).await, Ok(vec![]));
}

#[tokio::test]
async fn an_unsigned_version_is_the_same_and_a_stale_block_is_left_out() {
    let mut list = listed([9, 8]);
    list[0]["version"] = json!(0xffff_fffe_u32);
    list[1]["stale"] = json!(true);
    assert_eq!(answering(200, list).recent().await, Ok(blocks([9])));
}

#[tokio::test]
async fn a_header_must_have_its_hash() {
    let other = block(1).header;
    for (field, value, words) in [
        ("timestamp", json!(1), "another hash"),
        ("bits", json!(0x207f_ffff), "another hash"),
        ("previousblockhash", json!(null), "another hash"),
        ("id", json!(other.hash().to_string()), "another hash"),
        ("version", json!(1u64 << 32), "do not fit a header"),
        ("merkle_root", json!("ab"), "do not fit a header"),
        ("height", json!(-1), "malformed"),
        ("height", json!(9), "descending"),
    ] {
        let mut list = listed([9, 8]);
        list[1][field] = value;
        assert_fails(answering(200, list).recent().await, ErrorKind::Malformed, words);
    }
    assert_fails(
        answering(200, other).header(block(2).header.hash()).await,
        ErrorKind::Malformed,
        "another hash",
    );
    assert_fails(answering(200, "[]").recent().await, ErrorKind::Malformed, "without blocks");
}

#[tokio::test]
async fn a_source_that_is_set_aside_is_not_asked() {
    let server = Server::always(reply(200, listed([1])));
    let source = Paced::new(Arc::new(esplora(&server.url)), LIMITS);
    assert_eq!(source.recent().await, Ok(blocks([1])));
    source.set_aside("easy bits", HOUR);
    assert_fails(source.recent().await, ErrorKind::Resting, "easy bits");
    assert_fails(source.page(Height::new(1)).await, ErrorKind::Resting, "easy bits");
    assert_fails(source.hash_at(Height::new(1)).await, ErrorKind::Resting, "easy bits");
    assert_fails(source.header(block(1).header.hash()).await, ErrorKind::Resting, "easy bits");
    assert_eq!(server.requests().len(), 1);
}
