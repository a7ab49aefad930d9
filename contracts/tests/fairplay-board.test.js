// One process for all topics, because the VM is slow to boot.
import "./sealing.js";
import "./dates.js";
import "./proofs.js";
import "./roles.js";
import "./receipt-keys.js";
import "./terms.js";
import "./terms-model.js";
import "./editions.js";
import "./costs.js";
