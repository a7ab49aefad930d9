import { App } from "./app.js";
import { fill } from "./dom.js";
import { messageOf } from "./format.js";
import { openSource } from "./sources/source.js";
import { banner, sentence } from "./views/parts.js";

try {
  await new App(await openSource()).start();
} catch (error) {
  fill("trouble", banner("unknown", "Could not load the game’s records", `${sentence(messageOf(error))} Reload the page to try again.`, "alert"));
}
