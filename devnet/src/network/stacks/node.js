// One node: a way into the shared chain, with troubles of its own.

export class StacksNode {
  /** @type {import("./ledger.js").Ledger | null} The old state at which it is stuck. */
  stuckAt = null;
  hasPeers = false;
  readsToFail = 0;

  /**
   * @param {string} name
   * @param {import("./chain.js").Chain} chain
   * @param {boolean} txindex Whether it keeps an index of mined transactions.
   */
  constructor(name, chain, txindex) {
    this.name = name;
    this.chain = chain;
    this.txindex = txindex;
  }

  get ledger() {
    return this.stuckAt ?? this.chain.ledger;
  }
}
