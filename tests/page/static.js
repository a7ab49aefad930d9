// A plain web server for a mirror. It sends no policy, and has the files under a path prefix.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

export async function serveFolder(folder) {
  const server = createServer(async ({ url }, response) => {
    const file = /^\/old\/game\/(.*)/.exec(url)?.[1];
    const body = file !== undefined && (await readFile(join(folder, file || "index.html")).catch(() => false));
    response.writeHead(body ? 200 : 404, { "content-type": TYPES[extname(file || "index.html")] ?? "text/plain" }).end(body || "");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { url: `http://127.0.0.1:${server.address().port}/old/game`, close: () => (server.closeAllConnections(), server.close()) };
}
