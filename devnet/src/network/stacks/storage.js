// GET /v2/clarity/marf/{hash}: a stored value, by the hash of its key in the node's store (the MARF).
import { Cl, ClarityType, cvToHex } from "@stacks/transactions";
import { json, text } from "../http/reply.js";
import { sha512_256 } from "./transaction.js";

/**
 * The VM cannot list a map's keys, and a hash cannot be reversed. So this gives the keys that a board
 * can have used: the arguments of its calls, and a counter that each call may have moved on by one.
 * @type {(ledger: import("./ledger.js").Ledger, contract: string) => import("./transaction.js").Value[]}
 */
function possibleKeys({ mined }, contract) {
  const calls = mined.flatMap(({ transaction: { payload } }) => (payload.kind === "call" && payload.contract === contract ? [payload] : []));
  return calls.flatMap(({ args }, count) => [...args, Cl.uint(count)]);
}

/** @type {import("./api.js").Route} */
export function storedValue({ ledger }, _, hash) {
  // This one is stored as decimal text, and the route puts `0x` before whatever it finds.
  if (hash === sha512_256("_stx-data::clarity_storage::block_time")) return json({ data: `0x${ledger.vm.time}` });
  for (const [contract, { abi }] of ledger.contracts) {
    const variable = abi.variables.find(({ name, access }) => access === "variable" && sha512_256(`vm::${contract}::1::${name}`) === hash);
    if (variable) return json({ data: cvToHex(ledger.vm.dataVar(contract, variable.name)) });
    for (const key of possibleKeys(ledger, contract)) {
      const serialized = Cl.serialize(key);
      const map = abi.maps.find(({ name }) => sha512_256(`vm::${contract}::0::${name}::${serialized}`) === hash);
      const entry = map && ledger.vm.mapEntry(contract, map.name, key);
      if (entry?.type === ClarityType.OptionalSome) return json({ data: cvToHex(entry) });
    }
  }
  return text("Marf key hash not found", 404);
}
