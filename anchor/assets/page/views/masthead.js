import { fill, h, webUrl } from "../dom.js";

/** @param {import("../sources/source.js").Site} site */
export function showMasthead({ title, home_url, game }) {
  const home = webUrl(home_url);
  if (title) fill("title", title);
  fill("game", home ? h("a", { href: home.href }, "Back to the game") : game);
}
