// After `fairplay restore`: sends the journal to the daemon again. It only reads, so the game's server may keep running.
import { FairplayClient } from "fairplay-client";
import { openFileJournal } from "fairplay-client/file-journal";

const { FAIRPLAY_URL = "http://127.0.0.1:8124", FAIRPLAY_TOKEN, GAME_DATA = "data/sudoku" } = process.env;

const journal = await openFileJournal(`${GAME_DATA}/journal`);
// With the wrong folder there is nothing to refuse, and that must not read as success.
if ((await journal.days()).length === 0) throw new Error(`${GAME_DATA}/journal is empty: is GAME_DATA the server's?`);

const client = new FairplayClient(FAIRPLAY_URL, { token: FAIRPLAY_TOKEN, journal });
const { refusals, ...counts } = await client.resend(process.argv[2], { onError: (error) => console.error(`waiting: ${error.message}`) });
for (const { receipt, error } of refusals) console.error(`refused: ${error.message}: ${JSON.stringify(receipt)}`);
console.log(JSON.stringify(counts));
process.exitCode = counts.refused ? 1 : 0;
