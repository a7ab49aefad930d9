// The part of Clarity's wire format (SIP-005) that a board's read-only functions use.
import { fromHex, toHex } from "../bytes.js";

/** @param {number | bigint} value */
export const uint = (value) => `0x01${value.toString(16).padStart(32, "0")}`;

/** @param {string} day YYYY-MM-DD, which a board knows as the number YYYYMMDD. */
export const dayKey = (day) => uint(Number(day.replaceAll("-", "")));

/** @param {string} hex */
export const buffer = (hex) => `0x02${(hex.length / 2).toString(16).padStart(8, "0")}${hex}`;

/**
 * A uint becomes a bigint, a buffer hex, either kind of string a string, a tuple an object, and `none` null.
 * @param {string} hex
 * @returns {any}
 */
export function decode(hex) {
  const bytes = fromHex(hex, "the result");
  let at = 0;
  /** @param {number} count */
  const take = (count) => {
    if (at + count > bytes.length) throw new TypeError("the result is cut short");
    return bytes.subarray(at, (at += count));
  };
  const length = () => parseInt(toHex(take(4)), 16);

  /** @returns {unknown} */
  function value() {
    const [type] = take(1);
    switch (type) {
      case 0x01:
        return BigInt(`0x${toHex(take(16))}`);
      case 0x02:
        return toHex(take(length()));
      case 0x03:
      case 0x04:
        return type === 0x03;
      case 0x09:
        return null;
      case 0x0a:
        return value();
      case 0x0c: {
        const fields = [];
        for (let left = length(); left; left--) fields.push([String.fromCharCode(...take(take(1)[0])), value()]);
        return Object.fromEntries(fields);
      }
      case 0x0d:
      case 0x0e:
        return new TextDecoder("utf-8", { ignoreBOM: true }).decode(take(length()));
      default:
        throw new TypeError(`the result holds a value of type ${type}`);
    }
  }

  const result = value();
  if (at !== bytes.length) throw new TypeError("the result runs on past its end");
  return result;
}
