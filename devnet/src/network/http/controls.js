// Control actions that apply to every server.
import { action, pick } from "../control.js";
import { FAULTS } from "./faults.js";

/**
 * @param {Record<string, import("./server.js").Server>} servers
 * @returns {import("../control.js").Actions}
 */
export function serverControls(servers) {
  const names = Object.keys(servers);
  /** @param {RegExp} pattern */
  const matching = (pattern) => names.filter((name) => pattern.test(name));
  const groups = {
    ...Object.fromEntries(names.map((name) => [name, [name]])),
    all: names,
    bitcoin: matching(/^(esplora|core)/),
    stacks: matching(/^stacks/),
  };

  return {
    "/fault": action(
      "server:string fault:string? count:number? path:string? retry_after:number? status:number? ms:number?",
      ({ server, ...fault }) => {
        if (fault.fault) pick("fault", FAULTS, fault.fault);
        for (const name of pick("server", groups, server)) {
          servers[name].fault = fault.fault && fault.count !== 0 ? { ...fault } : null;
        }
      },
    ),

    "/requests": action("server:string clear:boolean?", ({ server, clear }) => {
      const chosen = pick("server", groups, server).map((name) => ({ name, of: servers[name] }));
      const count = chosen.reduce((sum, { of }) => sum + of.count, 0);
      const log = chosen.flatMap(({ name, of }) => of.log.map((line) => ({ server: name, ...line })));
      if (clear) for (const { of } of chosen) Object.assign(of, { count: 0, log: [] });
      return { count, log: log.sort((a, b) => a.at_ms - b.at_ms) };
    }),
  };
}
