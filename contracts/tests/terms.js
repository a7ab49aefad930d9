import assert from "node:assert/strict";
import { test } from "node:test";
import { Cl } from "@stacks/transactions";
import { OK, blockTime, dayOf, deploy, nextBlockAt, nextMidnight, simnet, source } from "./board.js";

const DAY = 86_400;
const TOO_LATE = "(err u108)";

test("a day can be announced until four hours before it begins, and not a block later", () => {
  const board = deploy();
  const midnight = nextMidnight() + DAY;
  nextBlockAt(midnight - 4 * 3600);
  assert.equal(board.announce(dayOf(midnight), "in time"), OK);
  assert.equal(board.announce(dayOf(midnight), "late"), TOO_LATE);
  assert.equal(board.announce(dayOf(midnight + DAY), "next"), OK);
  assert.deepEqual([-1, 0, 1].map((days) => board.terms(dayOf(midnight + days * DAY))), [null, "in time", "next"]);
});

test("the past and what is no date are refused", () => {
  const board = deploy();
  for (const day of [19700101, dayOf(blockTime())]) assert.equal(board.announce(day, "x"), TOO_LATE);
  for (const day of [0, 19691231, 20990229, 20991301, 100000101, 2n ** 128n - 1n]) assert.equal(board.announce(day, "x"), "(err u103)");
  assert.deepEqual([board.read("get-announcement-count"), board.read("get-first-day"), board.terms(99991231)], ["u0", "none", null]);
});

test("an announcement supersedes all that would have begun with or after it, and removes none", () => {
  const board = deploy();
  const terms = () => [20981231, 20990101, 20990102, 20990103, 99991231].map((day) => board.terms(day) ?? "-").join("");
  const lengths = [];
  const made = [
    [20990102, "a", "--aaa", 20990102],
    [99991231, "b", "--aab", 20990102],
    [20990103, "c", "--acc", 20990102],
    [20990103, "d", "--add", 20990102],
    [20990101, "e", "-eeee", 20990101],
    [99991231, "f", "-eeef", 20990101],
  ].map(([day, text, expected, first], index) => {
    assert.equal(board.announce(day, text), OK);
    assert.deepEqual(board.events(), [`{ event: "announce", first-day: u${day}, index: u${index}, terms: u"${text}" }`]);
    const entry = `(some { announced-time: u${blockTime()}, first-day: u${day}, terms: u"${text}" })`;
    assert.deepEqual([terms(), board.read("get-first-day")], [expected, `(some u${first})`]);
    lengths.push(Cl.prettyPrint(simnet.getDataVar(board.id, "timeline-length")));
    return entry;
  });
  assert.deepEqual(lengths, ["u1", "u2", "u2", "u2", "u1", "u2"], "the timeline holds no first day twice");
  assert.equal(board.read("get-announcement-count"), "u6");
  assert.deepEqual([0, 1, 2, 3, 4, 5, 6].map((index) => board.read("get-announcement", index)), [...made, "none"]);
  assert.equal(board.read("get-terms", 20990101), `{ announcement: ${made[4]}, as-of: u${blockTime()} }`);
});

test("the search can reach every length that the timeline can have", () => {
  const steps = /SEARCH_STEPS \(list([^)]*)/.exec(source)[1].match(/\d+/g).map(Number);
  assert.deepEqual(steps, steps.map((_, nth) => 2 ** nth).reverse());
  assert.ok(2 ** steps.length > Date.UTC(10_000, 0) / 1000 / DAY);
});

test("the text is kept as it is", () => {
  const board = deploy();
  for (const text of ["", 'game=é "🎲" \\\nended=true\n']) {
    assert.equal(board.announce(20990101, text), OK);
    assert.equal(board.terms(20990101), text);
  }
});

test("the board tells its edition, its age and its site", () => {
  const board = deploy();
  const deployed = blockTime();
  assert.equal(board.read("get-site"), '""');
  for (const url of ["https://fair.example.com/", ""]) {
    assert.equal(board.call("set-site", Cl.stringAscii(url)), OK);
    assert.deepEqual(board.events(), [`{ event: "set-site", site: "${url}" }`]);
    assert.equal(board.read("get-site"), `"${url}"`);
  }
  assert.deepEqual([board.read("get-edition"), board.read("get-deployed-time")], ["u2", `u${deployed}`]);
});
