import assert from "node:assert/strict";
import { test } from "node:test";
import { OK, ROOT, alice, bob, deploy, deployer, sealDayArgs } from "./board.js";

const DENIED = "(err u100)";
let nextDay = 20260101;

/** What a caller gets from the two seal functions. */
const seals = (board, sender) => [
  board.callAs(sender, "seal-week", nextDay++, ROOT, 1, 1),
  board.callAs(sender, "seal-day", ...sealDayArgs(nextDay++)),
];

/** What a caller gets from the owner's three functions. */
const manages = (board, sender) => [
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
    (define-public (add-receipt-key (k (buff 32))) (contract-call? '${id} add-receipt-key k))
    (define-public (set-sealer (p principal)) (contract-call? '${id} set-sealer p))
    (define-public (set-owner (p principal)) (contract-call? '${id} set-owner p))`);

const roles = (board) => [board.read("get-owner"), board.read("get-sealer")].map((text) => text.slice(1));

test("the deployer starts with both roles, and a stranger has neither", () => {
  const board = deploy();
  assert.deepEqual(seals(board, alice), [DENIED, DENIED]);
  assert.deepEqual(manages(board, alice), [DENIED, DENIED, DENIED]);
  assert.deepEqual(roles(board), [deployer, deployer]);
});

test("the sealer only seals, and the owner only manages", () => {
  const board = deploy();
  assert.equal(board.call("set-sealer", alice), OK);
  assert.deepEqual(board.events(), [`{ event: "set-sealer", sealer: '${alice} }`]);
  assert.deepEqual(seals(board, deployer), [DENIED, DENIED]);
  assert.deepEqual(seals(board, alice), [OK, OK]);
  assert.deepEqual(manages(board, alice), [DENIED, DENIED, DENIED]);
  assert.deepEqual(roles(board), [deployer, alice]);
});

test("ownership passes on completely, and opens no sealed day", () => {
  const board = deploy();
  assert.equal(board.sealDay(20251231), OK);
  assert.equal(board.call("set-owner", alice), OK);
  assert.deepEqual(board.events(), [`{ event: "set-owner", owner: '${alice} }`]);
  assert.deepEqual(manages(board, deployer), [DENIED, DENIED, DENIED]);
  assert.deepEqual(manages(board, alice), [OK, OK, OK]);
  assert.equal(board.callAs(bob, "seal-day", ...sealDayArgs(20251231)), "(err u101)");
});

test("a contract gains nothing from being called by the owner or sealer", () => {
  const intermediary = intermediaryOf(deploy());
  assert.deepEqual(seals(intermediary, deployer), [DENIED, DENIED]);
  assert.deepEqual(manages(intermediary, deployer), [DENIED, DENIED, DENIED]);
});

test("a contract can be given either role", () => {
  const board = deploy();
  const intermediary = intermediaryOf(board);
  board.call("set-sealer", intermediary.id);
  board.call("set-owner", intermediary.id);
  assert.deepEqual(seals(intermediary, alice), [OK, OK]);
  assert.deepEqual(manages(intermediary, alice), [OK, OK, OK]);
});
