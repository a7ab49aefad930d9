export { checkReceipt } from "./check-receipt.js";
export { FairplayClient } from "./client.js";
export { commitmentDigest, duelSeed, playerDigest, verifyCommitment } from "./commitment.js";
export { FairplayError } from "./error.js";
export { MemoryJournal } from "./journal.js";
export { MemoryOutbox } from "./outbox.js";
export { verifyReceipt } from "./receipt.js";
export { verifyPlace } from "./result.js";
export { fingerprint } from "./run.js";
export { mulberry32, seeds } from "./seed.js";
export { RunSender } from "./sender.js";
export { treeProof, treeRoot, verifyProof } from "./tree.js";

/** @typedef {import("./check-receipt.js").ReceiptCheck} ReceiptCheck */
/** @typedef {import("./commitment.js").Commitment} Commitment */
/** @typedef {import("./commitment.js").CommitmentReceipt} CommitmentReceipt */
/** @typedef {import("./journal.js").Journal} Journal */
/** @typedef {import("./journal.js").JournalEntry} JournalEntry */
/** @typedef {import("./outbox.js").Outbox} Outbox */
/** @typedef {import("./outbox.js").OutboxEntry} OutboxEntry */
/** @typedef {import("./receipt.js").Receipt} Receipt */
/** @typedef {import("./records.js").Accepted} Accepted */
/** @typedef {import("./records.js").BundleHead} BundleHead */
/** @typedef {import("./records.js").Day} Day */
/** @typedef {import("./records.js").OpenDay} OpenDay */
/** @typedef {import("./records.js").Site} Site */
/** @typedef {import("./records.js").StoredRun} StoredRun */
/** @typedef {import("./resend.js").Resent} Resent */
/** @typedef {import("./result.js").Notice} Notice */
/** @typedef {import("./result.js").Result} Result */
/** @typedef {import("./result.js").ResultProof} ResultProof */
/** @typedef {import("./result.js").Standing} Standing */
/** @typedef {import("./run.js").BareRun} BareRun */
/** @typedef {import("./run.js").Run} Run */
/** @typedef {import("./tree.js").Proof} Proof */
