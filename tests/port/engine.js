// The seed deals eleven cards. Each tap guesses whether the next one is Higher or Lower.
export function replay({ seed, taps }) {
  if (!/^[HL]{10}$/.test(taps)) return { refused: "taps must be ten guesses, each H or L" };
  const deal = () => Math.floor(((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) * 13) / 2 ** 32);
  const cards = Array.from({ length: 11 }, deal);
  const isRight = (tap, i) => (tap === "H" ? cards[i + 1] > cards[i] : cards[i + 1] < cards[i]);
  return { steps: 10, end: "done", score: [...taps].filter(isRight).length, state: "" };
}
