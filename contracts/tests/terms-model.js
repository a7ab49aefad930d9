// Random calls by anyone, around several cut-offs. None may change the terms of a day whose cut-off has passed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Cl } from "@stacks/transactions";
import { OK, ROOT, alice, blockTime, bob, dayOf, deploy, deployer, nextBlockAt, nextMidnight, sealDayArgs, simnet } from "./board.js";
import { sha256 } from "./tree.js";

const DAY = 86_400;
const NOTICE = 4 * 3600;
const DAYS = 6;
const CALLS = 100;
const PEOPLE = [deployer, alice, bob];

/** A function that gives a whole number below its argument, the same ones for the same seed. */
function dice(seed) {
  let rolls = 0;
  return (sides) => sha256(`${seed}/${rolls++}`).readUInt32BE() % sides;
}

/** Arguments for every public function. */
function publicCalls(roll, anyDay) {
  const anyone = () => PEOPLE[roll(PEOPLE.length)];
  return {
    announce: () => [anyDay(), Cl.stringUtf8(`terms ${roll(1e9)}`)],
    "seal-week": () => [anyDay(), ROOT, 1, 1],
    "seal-day": () => sealDayArgs(anyDay()),
    "set-site": () => [Cl.stringAscii(`site ${roll(9)}`)],
    "set-owner": () => [anyone()],
    "propose-owner": () => [Cl.some(Cl.principal(anyone()))],
    "accept-owner": () => [],
    "set-sealer": () => [anyone()],
    "add-receipt-key": () => [sha256(`${roll(9)}`)],
  };
}

/** Makes the calls of one seed, and notes in `seen` what each function returned. */
function live(seed, seen) {
  const roll = dice(seed);
  const board = deploy();
  const midnights = Array.from({ length: DAYS }, (_, nth) => nextMidnight() + nth * DAY);
  const days = midnights.map(dayOf);
  const calls = publicCalls(roll, () => days[roll(DAYS)]);
  const names = Object.keys(calls);
  const offered = simnet.getContractsInterfaces().get(board.id).functions.filter(({ access }) => access === "public");
  assert.deepEqual(offered.map(({ name }) => name).sort(), names.toSorted(), "the model must call every public function");

  const announced = [];
  const fixed = new Map();
  let before = days.map(() => null);
  for (let count = 0; count < CALLS; count++) {
    const cutOff = midnights.map((midnight) => midnight - NOTICE).find((time) => time > blockTime() + 30);
    if (cutOff && roll(25) === 0) nextBlockAt(cutOff - 10 * roll(3));
    const name = roll(2) ? "announce" : names[roll(names.length)];
    const sender = roll(2) ? board.read(name.startsWith("seal") ? "get-sealer" : "get-owner").slice(1) : PEOPLE[roll(PEOPLE.length)];
    const args = calls[name]();
    const result = board.callAs(sender, name, ...args);
    seen.add(`${name} ${result}`);
    if (name === "announce" && result === OK) announced.push({ first: args[0], text: args[1].value });

    const where = `seed ${seed}, call ${count}: ${name}`;
    const after = days.map((day) => board.terms(day));
    days.forEach((day, nth) => {
      // The first call past the cut-off counts too, so the terms to keep are those from before it.
      if (blockTime() > midnights[nth] - NOTICE && !fixed.has(day)) fixed.set(day, before[nth]);
      if (fixed.has(day)) assert.equal(after[nth], fixed.get(day), `${where} changed ${day} after its cut-off`);
      assert.equal(after[nth], announced.findLast(({ first }) => first <= day)?.text ?? null, `${where}, terms of ${day}`);
    });
    before = after;
  }
  return names;
}

test("no sequence of calls by anyone changes the terms of a day after its cut-off", () => {
  const seen = new Set();
  const [names] = [1, 2, 3, 4].map((seed) => live(seed, seen));
  const wanted = [...names.flatMap((name) => [`${name} ${OK}`, `${name} (err u100)`]), "announce (err u108)"];
  assert.deepEqual(wanted.filter((outcome) => !seen.has(outcome)), [], "the calls never came to these outcomes");
});
