/**
 * All that runs beside an engine. It is sent to the frame as text, so it can use nothing from outside itself.
 *
 * The frame's policy and its lack of an origin are what stop an engine. The traps here only make an attempt
 * show, even if the engine hides the error.
 */
export function hostEngine() {
  onmessage = ({ ports: [port] }) => {
    const send = port.postMessage.bind(port);
    /** @returns {never} */
    function trespass() {
      send({ failure: "trespass" });
      throw new Error("an engine has no network or storage");
    }
    const doors = ["fetch", "XMLHttpRequest", "WebSocket", "WebTransport", "EventSource", "importScripts", "Worker", "BroadcastChannel", "postMessage"];
    for (const name of doors) Object.defineProperty(globalThis, name, { value: trespass });
    for (const name of ["indexedDB", "caches", "localStorage", "sessionStorage"]) Object.defineProperty(globalThis, name, { value: new Proxy({}, { get: trespass, set: trespass }) });

    /** @type {(request: unknown) => unknown} */
    let replay;
    port.onmessage = async ({ data: { url, request } }) => {
      try {
        if (url) ({ replay } = await import(url));
        if (typeof replay !== "function") return send({ failure: "load" });
        send({ json: url ? "null" : JSON.stringify(await replay(request)) });
      } catch {
        send({ failure: url ? "load" : "throw" });
      }
    };
  };
}
