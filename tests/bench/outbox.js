// Measures how long a restarted game server takes to open its file outbox, and to drain it into a daemon.
import { createHash } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FairplayClient, RunSender } from "../../clients/js/src/index.js";
import { openFileOutbox } from "../../clients/js/src/file-outbox.js";

const PLAYERS = 20;
const ADDS_AT_ONCE = 200;
// The sender itself never gives up, and a benchmark must end even if its daemon has died.
const MOST_ERRORS_IN_A_ROW = 8;

const [url, day, ...numbers] = process.argv.slice(2);
const [first, count] = numbers.map(Number);
const token = process.env.FAIRPLAY_BENCH_TOKEN;
if (!token || numbers.length !== 2 || ![first, count].every((each) => Number.isSafeInteger(each) && each >= 0)) {
  console.error("usage: FAIRPLAY_BENCH_TOKEN=... node tests/bench/outbox.js URL DAY FIRST COUNT");
  process.exit(2);
}

/** @param {number} number */
function bareRun(number) {
  const fingerprint = createHash("sha256").update(`outbox run ${number}`).digest("hex");
  return { day, fingerprint, score: number, player: `outbox-${number % PLAYERS}` };
}

/** @param {string} folder */
async function fill(folder) {
  const outbox = await openFileOutbox(folder);
  for (let done = 0; done < count; done += ADDS_AT_ONCE) {
    await Promise.all(Array.from({ length: Math.min(ADDS_AT_ONCE, count - done) }, (_, i) => outbox.add(bareRun(first + done + i))));
  }
}

/**
 * @param {FairplayClient} client
 * @param {import("../../clients/js/src/index.js").Outbox} outbox
 */
async function drain(client, outbox) {
  const receipts = new Set();
  let errors = 0;
  /** @type {unknown} */
  let failure;
  /** @param {unknown} error */
  const giveUp = (error) => {
    failure ??= error;
    void sender.close();
  };
  const sender = new RunSender(client, {
    outbox,
    onAccepted(run, { receipt }) {
      errors = 0;
      if (receipt.fingerprint === run.fingerprint) receipts.add(run.fingerprint);
    },
    onRefused: (_, error) => giveUp(error),
    onError: (error) => void (++errors >= MOST_ERRORS_IN_A_ROW && giveUp(error)),
  });
  await sender.flush().catch(giveUp);
  await sender.close();
  if (failure) throw failure;
  if (receipts.size !== count) throw new Error(`only ${receipts.size} of ${count} runs got a receipt`);
}

const client = new FairplayClient(url, { token });
const folder = await mkdtemp(join(tmpdir(), "fairplay-bench-outbox-"));
try {
  await fill(folder);
  const started = performance.now();
  const outbox = await openFileOutbox(folder);
  const opened = performance.now();
  await drain(client, outbox);
  console.log(JSON.stringify({ open_seconds: (opened - started) / 1000, drain_seconds: (performance.now() - opened) / 1000 }));
} finally {
  await rm(folder, { recursive: true });
}
