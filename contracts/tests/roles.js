import assert from "node:assert/strict";
import { test } from "node:test";
import { Cl } from "@stacks/transactions";
import { OK, ROOT, alice, bob, deploy, deployer, sealDayArgs } from "./board.js";

const DENIED = "(err u100)";
let nextDay = 20260101;

/** What a caller gets from the two seal functions. */
const seals = (board, sender) => [
  board.callAs(sender, "seal-week", nextDay++, ROOT, 1, 1),
  board.callAs(sender, "seal-day", ...sealDayArgs(nextDay++)),
];

const propose = (board, sender, heir) => board.callAs(sender, "propose-owner", heir ? Cl.some(Cl.principal(heir)) : null);
const [ALL_OK, ALL_DENIED] = [OK, DENIED].map((result) => Array(6).fill(result));

/** What a caller gets from each of the owner's functions. */
const manages = (board, sender) => [
  board.announce(99991231, "terms", sender),
  board.callAs(sender, "set-site", Cl.stringAscii("https://game.example")),
  propose(board, sender, alice),
  board.callAs(sender, "add-receipt-key", ROOT),
  board.callAs(sender, "set-sealer", bob),
  board.callAs(sender, "set-owner", bob),
];

/** A contract that passes every public function on to the board. */
const intermediaryOf = ({ id }) =>
  deploy(`
    (define-public (seal-week (d uint) (r (buff 32)) (e uint) (t uint)) (contract-call? '${id} seal-week d r e t))
    (define-public (seal-day (d uint) (r (buff 32)) (e uint) (t uint) (h uint) (a (buff 32)) (m (buff 32))
        (b (optional uint)))
      (contract-call? '${id} seal-day d r e t h a m none))
    (define-public (announce (d uint) (t (string-utf8 9))) (contract-call? '${id} announce d t))
    (define-public (set-site (u (string-ascii 99))) (contract-call? '${id} set-site u))
    (define-public (propose-owner (p (optional principal))) (contract-call? '${id} propose-owner p))
    (define-public (accept-owner) (contract-call? '${id} accept-owner))
    (define-public (add-receipt-key (k (buff 32))) (contract-call? '${id} add-receipt-key k))
    (define-public (set-sealer (p principal)) (contract-call? '${id} set-sealer p))
    (define-public (set-owner (p principal)) (contract-call? '${id} set-owner p))`);

const roles = (board) => [board.read("get-owner"), board.read("get-sealer")].map((text) => text.slice(1));

test("the deployer starts with both roles, and a stranger has neither", () => {
  const board = deploy();
  assert.deepEqual(seals(board, alice), [DENIED, DENIED]);
  assert.deepEqual(manages(board, alice), ALL_DENIED);
  assert.deepEqual(roles(board), [deployer, deployer]);
});

test("the sealer only seals, and the owner only manages", () => {
  const board = deploy();
  assert.equal(board.call("set-sealer", alice), OK);
  assert.deepEqual(board.events(), [`{ event: "set-sealer", sealer: '${alice} }`]);
  assert.deepEqual(seals(board, deployer), [DENIED, DENIED]);
  assert.deepEqual(seals(board, alice), [OK, OK]);
  assert.deepEqual(manages(board, alice), ALL_DENIED);
  assert.deepEqual(roles(board), [deployer, alice]);
});

test("ownership passes on completely, and opens no sealed day", () => {
  const board = deploy();
  assert.equal(board.sealDay(20251231), OK);
  assert.equal(board.call("set-owner", alice), OK);
  assert.deepEqual(board.events(), [`{ event: "set-owner", owner: '${alice} }`]);
  assert.deepEqual(manages(board, deployer), ALL_DENIED);
  assert.deepEqual(manages(board, alice), ALL_OK);
  assert.equal(board.callAs(bob, "seal-day", ...sealDayArgs(20251231)), "(err u101)");
});

test("a contract gains nothing from being called by the owner or sealer", () => {
  const intermediary = intermediaryOf(deploy());
  assert.deepEqual(seals(intermediary, deployer), [DENIED, DENIED]);
  assert.deepEqual(manages(intermediary, deployer), ALL_DENIED);
});

test("a contract can be given either role", () => {
  const board = deploy();
  const intermediary = intermediaryOf(board);
  board.call("set-sealer", intermediary.id);
  board.call("set-owner", intermediary.id);
  assert.deepEqual(seals(intermediary, alice), [OK, OK]);
  assert.deepEqual(manages(intermediary, alice), ALL_OK);
});

test("a proposed owner has no power until it accepts, and nobody else can accept", () => {
  const board = deploy();
  for (const sender of [deployer, alice]) assert.equal(board.callAs(sender, "accept-owner"), DENIED);
  assert.equal(propose(board, deployer, alice), OK);
  assert.deepEqual(board.events(), [`{ event: "propose-owner", owner: (some '${alice}) }`]);
  assert.equal(board.read("get-proposed-owner"), `(some '${alice})`);
  assert.deepEqual(manages(board, alice), ALL_DENIED);
  for (const sender of [deployer, bob]) assert.equal(board.callAs(sender, "accept-owner"), DENIED);
  assert.equal(intermediaryOf(board).callAs(alice, "accept-owner"), DENIED);
  assert.deepEqual(roles(board), [deployer, deployer]);

  assert.equal(board.callAs(alice, "accept-owner"), OK);
  assert.deepEqual(board.events(), [`{ event: "set-owner", owner: '${alice} }`]);
  assert.deepEqual([...roles(board), board.read("get-proposed-owner")], [alice, deployer, "none"]);
  assert.deepEqual(manages(board, deployer), ALL_DENIED);
});

test("a proposal ends when it is withdrawn, replaced or overtaken by set-owner", () => {
  for (const end of [(board) => propose(board, deployer, null), (board) => propose(board, deployer, bob), (board) => board.call("set-owner", bob)]) {
    const board = deploy();
    propose(board, deployer, alice);
    assert.equal(end(board), OK);
    assert.equal(board.callAs(alice, "accept-owner"), DENIED);
  }
});

test("a contract can accept the ownership", () => {
  const board = deploy();
  const intermediary = intermediaryOf(board);
  propose(board, deployer, intermediary.id);
  assert.equal(intermediary.callAs(alice, "accept-owner"), OK);
  assert.deepEqual(roles(board), [intermediary.id, deployer]);
});
