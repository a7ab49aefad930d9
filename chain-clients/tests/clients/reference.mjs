// Answers cases.json in answers.json, both in the working folder, with the reference libraries.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import * as stacks from "@stacks/transactions";

const { Cl } = stacks;

function value([kind, content]) {
  if (kind === "list") return Cl.list(content.map(value));
  if (kind === "tuple") {
    return Cl.tuple(Object.fromEntries(Object.entries(content).map(([name, field]) => [name, value(field)])));
  }
  return Cl[kind](Array.isArray(content) ? value(content) : content);
}

async function signOne(test) {
  const [contractAddress, contractName] = test.contract.split(".");
  const functionArgs = test.args.map(value);
  // With a nonce and a fee given, the library asks no server.
  const options = { senderKey: test.key, network: test.network, nonce: test.nonce, fee: test.fee, contractName };
  let transaction;
  if (test.source === null) {
    transaction = await stacks.makeContractCall({ ...options, contractAddress, functionName: test.function, functionArgs });
  } else {
    // The builder always writes a Clarity version, so its payload is swapped before signing.
    const publicKey = stacks.privateKeyToPublic(test.key);
    transaction = await stacks.makeUnsignedContractDeploy({ ...options, publicKey, codeBody: test.source });
    transaction.payload = stacks.createSmartContractPayload(contractName, test.source);
    new stacks.TransactionSigner(transaction).signOrigin(test.key);
  }
  return {
    address: stacks.getAddressFromPrivateKey(test.key, test.network),
    values: functionArgs.map(Cl.serialize),
    bytes: transaction.serialize(),
    txid: transaction.txid(),
  };
}

async function derive(wallets) {
  const name = (index) => (index === 0 ? "deployer" : `wallet_${index}`);
  const accounts = wallets.map(
    ([phrase, account], index) =>
      `[accounts.${name(index)}]\nmnemonic = "${phrase}"\nderivation = "m/44'/5757'/0'/0/${account}"\nbalance = 1\n`,
  );
  mkdirSync("settings");
  writeFileSync("settings/Devnet.toml", `[network]\nname = "devnet"\n${accounts.join("")}`);
  writeFileSync("Clarinet.toml", '[project]\nname = "mnemonics"\ntelemetry = false\n');
  const { initSimnet } = await import("@stacks/clarinet-sdk");
  const addresses = (await initSimnet("Clarinet.toml")).getAccounts();
  return wallets.map((_, index) => addresses.get(name(index)));
}

const tasks = { sign: (tests) => Promise.all(tests.map(signOne)), derive };
const cases = JSON.parse(readFileSync("cases.json", "utf8"));
writeFileSync("answers.json", JSON.stringify(await tasks[process.argv[2]](cases)));
