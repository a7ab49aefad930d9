import { App, inWords } from "./app.js";
import { openSource } from "./sources/source.js";
import { showMessage } from "./views/summary.js";

try {
  await new App(await openSource(new URL(".", location.href))).start();
} catch (error) {
  showMessage("unknown", "Could not load the game’s records", `${inWords(error)} Reload the page to try again.`);
}
