// Lists the links in a folder's Markdown that lead nowhere, or out of that folder: node links.js FOLDER
import { existsSync, readFileSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const MADE = ["node_modules", "target", "dist", ".git"];

const pagesIn = (folder) =>
  readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return MADE.includes(entry.name) ? [] : pagesIn(path);
    return entry.name.endsWith(".md") ? [path] : [];
  });

const proseOf = (page) => readFileSync(page, "utf8").replace(/^```[^]*?^```/gm, "");
/** As GitHub names a heading. */
const anchorsOf = (page) => [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) => title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));

export function brokenLinks(folder) {
  const pages = pagesIn(folder);
  if (pages.length === 0) return [`${folder} has no page`];
  return pages.flatMap((page) => {
    const links = [...proseOf(page).matchAll(/(?:\]\(|src=")([^)"]+)/g)].map(([, link]) => link).filter((link) => !/^https?:/.test(link));
    return links.filter((link) => !leadsSomewhere(folder, page, link)).map((link) => `${relative(folder, page)}: ${link}`);
  });
}

function leadsSomewhere(folder, page, link) {
  const [path, anchor] = link.split("#");
  const target = path ? resolve(dirname(page), path) : page;
  return !relative(folder, target).startsWith("..") && existsSync(target) && (!anchor || anchorsOf(target).includes(anchor));
}

if (realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const broken = brokenLinks(process.argv[2]);
  for (const link of broken) console.error(`broken link in ${link}`);
  process.exitCode = broken.length ? 1 : 0;
}
