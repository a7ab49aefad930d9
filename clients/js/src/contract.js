// What a contract id says by itself.

const CONTRACT_ID = /^S([PMTN])[0-9A-HJKMNP-TV-Z]{20,39}\.[a-zA-Z][\w-]{0,127}$/;
const MAINNET = 1;
const TESTNET = 0x80000000;

/**
 * The chain that a contract is on. The second letter of its address gives the network.
 * @param {string} contract
 */
export function chainIdOf(contract) {
  const version = typeof contract === "string" && CONTRACT_ID.exec(contract)?.[1];
  if (!version) throw new TypeError("contract must be a Stacks address, a dot and a name");
  return version === "P" || version === "M" ? MAINNET : TESTNET;
}

/**
 * Whether a receipt is for this contract, on its own chain. Without a contract, any board will do.
 * @param {{contract: string, chain_id: number}} receipt
 * @param {string} [contract]
 */
export const namesBoard = (receipt, contract) =>
  contract === undefined || (receipt.contract === contract && receipt.chain_id === chainIdOf(contract));
