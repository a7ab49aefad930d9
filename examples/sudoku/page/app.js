// Draws what the server sends, and sends it each tap. It has no solution, no token, and no say in the time.

/**
 * @typedef {ReturnType<typeof import("../sessions.js").viewOf> & {link?: string}} Game
 * @typedef {{day: string, status: string, hasPlayed: boolean, results: {place?: number, player: string, score: number, isOwn: boolean, link: string}[]}} Board
 */

const POLL_MS = 2000;
/** @type {Record<string, string>} */
const STATUS = { pending: "waiting for its block", open: "open", frozen: "closed", empty: "closed", sealed: "locked", final: "locked" };

/** @param {string} id */
const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(tag: string, properties: object, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {Game | undefined} */
let game;
/** The chosen cell, the one whose last digit was wrong, and when `game` came. */
let [chosen, wrong, shownAt] = [-1, -1, 0];
let shownBoards = "";
/** Requests for a game go one at a time, so that quick taps keep their order. */
let turn = Promise.resolve();

/** @type {(path: string, body?: object) => Promise<any>} */
async function ask(path, body) {
  const request = fetch(`api/${path}`, { signal: AbortSignal.timeout(15_000), ...(body && { method: "POST", body: JSON.stringify(body) }) });
  const response = await request.catch(() => Promise.reject(new Error("The game's server cannot be reached. Try again.")));
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

/** @type {(path: string, body?: {cell?: number, entry?: string}) => void} */
function play(path, body) {
  turn = turn.then(async () => {
    try {
      const next = /** @type {Game} */ (await ask(path, body));
      const cell = body?.cell ?? -1;
      wrong = next.grid[cell] === 0 ? cell : -1;
      if (next.id !== game?.id || path === "practice") chosen = next.grid.indexOf(0);
      [game, shownAt] = [next, performance.now()];
      $("message").textContent = "";
      // The address names the game, so a reload after midnight still finds it.
      history.replaceState(null, "", `#${game.id}`);
      draw(game);
    } catch (error) {
      $("message").textContent = /** @type {Error} */ (error).message;
      // The server may have taken the tap, with only its reply lost.
      await refresh();
    }
  });
}

/** @param {string} entry */
function enter(entry) {
  if (game?.grid[chosen] === 0) play(`sessions/${game.id}`, { cell: chosen, entry });
}

/** @param {number} cell */
function choose(cell) {
  [chosen, wrong] = [cell, -1];
  if (game) draw(game);
}

/** @param {Game} shown */
function draw({ id, clues, grid, mistakes, score, receipt, refusal, link }) {
  const isRanked = id !== "practice";
  [$("intro").hidden, $("game").hidden, $("keys").hidden, $("kept").hidden] = [true, false, score !== undefined, !receipt];
  $("kind").textContent = isRanked ? `Ranked, ${id}` : "Practice";
  $("mistakes").textContent = `Mistakes: ${mistakes}`;
  for (const [cell, button] of cells.entries()) {
    button.textContent = `${grid[cell] || ""}`;
    button.className = clues[cell] ? "clue" : cell === wrong ? "wrong" : "";
    button.setAttribute("aria-pressed", `${cell === chosen && score === undefined}`);
    button.setAttribute("aria-label", `Row ${Math.floor(cell / 9) + 1}, column ${(cell % 9) + 1}: ${grid[cell] || "empty"}`);
  }
  const fate = !isRanked ? "Practice is never ranked." : refusal ? `It is not ranked: ${refusal}.` : receipt ? "It is on the leaderboard." : "Your receipt is on its way.";
  $("outcome").textContent = score === undefined ? "" : `Solved, for ${score.toLocaleString("en")} points. ${fate}`;
  Object.assign($("receipt"), { href: `data:application/json,${encodeURIComponent(JSON.stringify(receipt ?? {}))}`, download: `receipt-${id}.json` });
  Object.assign($("check"), { href: link ?? "" });
  drawClock();
}

function drawClock() {
  if (!game) return;
  const seconds = game.seconds + (game.score === undefined ? Math.floor((performance.now() - shownAt) / 1000) : 0);
  $("clock").textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** @param {Board} board */
function drawBoard({ day, status, hasPlayed, results }) {
  const rows = results.map(({ place, player, score, isOwn, link }) => {
    const columns = [`${place ?? "…"}`, isOwn ? "You" : player, score.toLocaleString("en")].map((text) => element("span", {}, text));
    return element("li", { className: isOwn ? "own" : "" }, element("a", { href: link }, ...columns));
  });
  const list = rows.length ? [element("ol", {}, ...rows), element("p", {}, "Tap a place to check it.")] : [element("p", {}, "Nobody has finished it.")];
  const own = hasPlayed ? [element("p", {}, element("a", { href: `#${day}` }, "Your game and receipt"))] : [];
  return element("section", { id: `board-${day}` }, element("h2", {}, `${day}: ${STATUS[status] ?? status}`), ...list, ...own);
}

async function poll() {
  if (!document.hidden) {
    if (game?.score !== undefined && game.id !== "practice" && !game.receipt && !game.refusal) await (turn = turn.then(refresh));
    const boards = /** @type {Board[] | undefined} */ (await ask("leaderboards").catch(() => undefined));
    $("away").hidden = boards !== undefined;
    // Drawing the same again would take a link from under a finger.
    if (boards && shownBoards !== (shownBoards = JSON.stringify(boards))) $("boards").replaceChildren(...boards.map(drawBoard));
  }
  setTimeout(poll, POLL_MS);
}

async function refresh() {
  const fresh = /** @type {Game | undefined} */ (game && (await ask(`sessions/${game.id}`).catch(() => undefined)));
  if (!fresh) return;
  [game, shownAt] = [fresh, performance.now()];
  draw(fresh);
}

function resume() {
  if (location.hash) play(`sessions/${encodeURIComponent(location.hash.slice(1))}`);
  scrollTo(0, 0);
}

const cells = Array.from({ length: 81 }, (_, cell) => element("button", { onclick: () => choose(cell) }));
$("grid").append(...cells);
$("keys").append(...[..."123456789?"].map((entry) => element("button", { onclick: () => enter(entry) }, entry === "?" ? "Hint" : entry)));
$("ranked").onclick = () => play("ranked", {});
$("practice").onclick = () => play("practice", {});
document.onkeydown = ({ key, ctrlKey, metaKey, altKey }) => void (/^[1-9]$/.test(key) && !(ctrlKey || metaKey || altKey) && enter(key));
window.onhashchange = resume;
resume();
setInterval(drawClock, 250);
poll();
