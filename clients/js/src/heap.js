/**
 * A binary heap, with the lowest `place` on top.
 * @template {{place: number}} T
 */
export class Heap {
  /** @type {T[]} */
  #items = [];

  /** @returns {T | undefined} */
  get top() {
    return this.#items[0];
  }

  /** @param {T} item */
  push(item) {
    const items = this.#items;
    let at = items.length;
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if (items[parent].place <= item.place) break;
      items[at] = items[parent];
      at = parent;
    }
    items[at] = item;
  }

  dropTop() {
    const items = this.#items;
    const last = items.pop();
    if (!last || !items.length) return;
    let at = 0;
    for (let child = 1; child < items.length; child = 2 * at + 1) {
      if (child + 1 < items.length && items[child + 1].place < items[child].place) child++;
      if (last.place <= items[child].place) break;
      items[at] = items[child];
      at = child;
    }
    items[at] = last;
  }
}
