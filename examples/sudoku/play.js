// Reads a day's record on standard input and prints a run: node play.js [level] [seconds for each tap]
import { json } from "node:stream/consumers";
import { play } from "./bot.js";

const [path = "easy", pace = "5"] = process.argv.slice(2);
const day = /** @type {Parameters<typeof play>[0]} */ (await json(process.stdin));
if (day.seed === undefined) {
  console.error("this record has no seed: wait until the day is open");
  process.exit(3);
}
console.log(JSON.stringify(play(day, { path, pace: Number(pace) })));
