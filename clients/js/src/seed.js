import { cleanHash } from "./bytes.js";
import { uint32Field } from "./fields.js";

/**
 * @typedef {object} Seeds
 * @property {number} map_number
 * @property {number} seed
 * @property {number} dice_seed
 */

export const DEFAULT_SALTS = { seed_salt: 0x0b10c5ed, dice_salt: 0x6a3d0f21 };

/**
 * A block hash in eight pieces, each with the XOR of the pieces so far.
 * @param {string} blockHash
 */
export function mixPieces(blockHash) {
  const hash = cleanHash(blockHash, "hash");
  let mixed = 0;
  return Array.from({ length: 8 }, (_, i) => {
    const piece = hash.slice(8 * i, 8 * i + 8);
    mixed = (mixed ^ parseInt(piece, 16)) >>> 0;
    return { piece, mixed };
  });
}

/**
 * The day's numbers, from its block hash.
 * @param {string} blockHash As explorers show it.
 * @param {{seed_salt: number, dice_salt: number}} [salts] The `game` of a day's record will do.
 * @returns {Seeds}
 */
export function seeds(blockHash, salts = DEFAULT_SALTS) {
  const map_number = mixPieces(blockHash)[7].mixed;
  const seed = (map_number ^ uint32Field(salts.seed_salt, "seed_salt")) >>> 0;
  return { map_number, seed, dice_seed: (seed ^ uint32Field(salts.dice_salt, "dice_salt")) >>> 0 };
}

/**
 * A generator of numbers from 0 up to 1. Start it from `seed` for the map, and from `dice_seed` for the dice.
 * @param {number} seed
 * @returns {() => number}
 */
export function mulberry32(seed) {
  // A pending day has no seed, and JavaScript would quietly take that for 0.
  let state = uint32Field(seed, "seed");
  return () => {
    state = (state + 0x6d2b79f5) >>> 0;
    const once = Math.imul(state ^ (state >>> 15), state | 1);
    const twice = once ^ (once + Math.imul(once ^ (once >>> 7), once | 61));
    return ((twice ^ (twice >>> 14)) >>> 0) / 2 ** 32;
  };
}
