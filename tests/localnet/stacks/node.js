// One node: a way into the shared chain, with troubles of its own.

export class StacksNode {
  /** @type {import("./ledger.js").Ledger | null} The old state at which it is stuck. */
  stuckAt = null;
  synced = true;
  readsToFail = 0;

  /**
   * @param {string} name
   * @param {import("./chain.js").Chain} chain
   */
  constructor(name, chain) {
    this.name = name;
    this.chain = chain;
  }

  get ledger() {
    return this.stuckAt ?? this.chain.ledger;
  }
}
